#include "stot/experiments/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>

namespace stot {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson summary_json(const Summary& summary);

template <class T>
OrderedJson item_json(const T& item) {
  if constexpr (std::is_same_v<T, std::monostate>) {
    return nullptr;
  } else if constexpr (std::is_same_v<T, Summary>) {
    return summary_json(item);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return item;
  } else {
    OrderedJson list = OrderedJson::array();
    if constexpr (std::is_same_v<T, Matrix> || std::is_same_v<T, IndexMatrix>) {
      for (Index i = 0; i < item.rows(); ++i) {
        list.push_back(item_json(std::span(item.data() + i * item.cols(), item.cols())));
      }
    } else {
      for (const auto& element : item) list.push_back(item_json(element));
    }
    return list;
  }
}

OrderedJson summary_json(const Summary& summary) {
  OrderedJson object = OrderedJson::object();
  for (const auto& [key, item] : summary.items) {
    object[key] = std::visit([](const auto& held) { return item_json(held); }, item);
  }
  return object;
}

/// Empty for what does not apply.
std::string readable_text(const OrderedJson& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number_integer()) return value.dump();
  if (value.is_number())
    return std::isnan(value.get<double>()) ? "" : fmt::format("{:.10g}", value.get<double>());
  constexpr size_t kMostShown = 8;
  std::vector<std::string> parts;
  for (const auto& [key, element] : value.items()) {
    if (value.is_array() && parts.size() == kMostShown) {
      parts.push_back(fmt::format("... ({} in all)", value.size()));
      break;
    }
    const std::string text = readable_text(element);
    parts.push_back(value.is_object()
                        ? fmt::format("{} {}", key, text)
                        : fmt::format(fmt::runtime(element.is_structured() ? "({})" : "{}"), text));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string warning_for(const Result& result) {
  switch (result.stop_reason) {
    case StopReason::converged:
      return {};
    case StopReason::interrupted:
      return "interrupted before converging";
    case StopReason::stalled:
      return "not converged: the solver stopped making progress; try a larger tol or epsilon, or another "
             "method";
    default:
      return fmt::format("not converged: stopped by {}", to_string(result.stop_reason));
  }
}

}  // namespace

Status status_of(StopReason reason) {
  if (reason == StopReason::converged) return Status::done;
  return reason == StopReason::interrupted ? Status::interrupted : Status::unconverged;
}

Summary& Summary::add(std::string key, Item item) {
  items.emplace_back(std::move(key), std::move(item));
  return *this;
}

Summary& Summary::add_optional(std::string key, std::optional<double> number) {
  return add(std::move(key), number && !std::isnan(*number) ? Item(*number) : Item());
}

Summary summarise(const Result& result) {
  Summary summary{.status = status_of(result.stop_reason), .warning = warning_for(result)};
  summary.add_optional("value", result.value)
      .add_optional("transport_cost", result.transport_cost)
      .add_optional("lower_bound", result.lower_bound)
      .add_optional("upper_bound", result.upper_bound)
      .add_optional("value_stderr", result.value_stderr)
      .add_optional("marginal_error", result.marginal_error)
      .add("converged", result.converged())
      .add("stop_reason", std::string(to_string(result.stop_reason)))
      .add("method", result.method)
      .add("epsilon", result.epsilon)
      .add_optional("passes", result.passes)
      .add("samples", result.samples)
      .add("seconds", result.seconds);
  return summary;
}

std::string to_json(const Summary& summary) {
  return summary_json(summary).dump(2, ' ', false, OrderedJson::error_handler_t::replace) + "\n";
}

std::string to_text(const Summary& summary) {
  if (!summary.text.empty()) return summary.text.ends_with('\n') ? summary.text : summary.text + "\n";
  size_t width = 0;
  for (const auto& entry : summary.items) width = std::max(width, entry.first.size());
  const OrderedJson object = summary_json(summary);
  std::string text;
  for (const auto& [key, value] : object.items()) {
    const std::string shown = readable_text(value);
    if (!shown.empty()) text += fmt::format("{:{}}  {}\n", key, width, shown);
  }
  return text;
}

}  // namespace stot
