#include "call.h"
#include "stot/core/error.h"
#include "stot/experiments/inputs.h"
#include "stot/experiments/use_options.h"

namespace stot::python {
namespace {

/// Names in files need not be UTF-8.
nb::object to_str(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), Py_ssize_t(text.size()), "surrogateescape"));
}

template <class T>
nb::object to_object(T item) {
  if constexpr (std::is_same_v<T, std::monostate>) {
    return nb::none();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(item);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return to_str(item);
  } else if constexpr (std::is_same_v<T, Summary>) {
    return to_dict(std::move(item));
  } else if constexpr (std::is_base_of_v<Eigen::EigenBase<T>, T>) {
    return to_array(std::move(item));
  } else {
    nb::list list;
    for (auto& element : item) list.append(to_object(std::move(element)));
    return list;
  }
}

std::string to_bytes(nb::handle text) {
  const auto bytes = nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid()) throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

Value to_value(const std::string& name, nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (Index integer = 0; nb::isinstance<nb::int_>(object) && nb::try_cast(object, integer)) return integer;
  if (nb::isinstance<nb::str>(object)) return to_bytes(object);
  if (nb::isinstance<Rows>(object)) return nb::cast<const Rows&>(object).source;
  if (nb::isinstance<nb::list>(object)) {
    Words words;
    for (const nb::handle word : object) words.push_back(to_bytes(nb::str(word)));
    return words;
  }
  if (double real = 0; nb::try_cast(object, real)) return real;
  throw InputError(name + " cannot be a " + nb::inst_name(object).c_str());
}

Summary describe_option(const OptionSpec& option) {
  Summary summary;
  summary.add("name", option.name)
      .add("help", option.help)
      .add("choices", option.choices)
      .add("is_data", option.type == OptionType::data);
  const bool has_default = !std::holds_alternative<std::monostate>(option.fallback);
  return std::move(summary.add("default", has_default ? to_text(option.fallback) : Summary::Item()));
}

nb::dict describe_command(const std::string& name) {
  const Command& command = find_command(name);
  const auto describe_all = [](const OptionTable& table) {
    std::vector<Summary> options;
    for (const OptionSpec& option : table) options.push_back(describe_option(option));
    return options;
  };
  Summary summary;
  summary.add("brief", command.brief)
      .add("description", command.description)
      .add("positionals", describe_all(command.positionals))
      .add("options", describe_all(command.options));
  return to_dict(std::move(summary));
}

nb::tuple call_command(const std::string& name, const nb::dict& keywords, const Observers& observers) {
  const Command& command = find_command(name);
  const Settings settings = to_settings(command, keywords);
  Summary summary;
  run_observed(settings, observers,
               [&](const Context& context) { summary = command.run(settings, context); });
  return to_outcome(std::move(summary));
}

nb::tuple differentiate_distance(const nb::dict& keywords, bool root, const Observers& observers) {
  const Settings settings = to_settings(find_command("distance"), keywords);
  Distance found;
  run_observed(settings, observers, [&](const Context& context) {
    DistanceOptions options = make_distance_options(settings, context);
    options.root = root;
    options.gradients = true;
    const auto [source, target] = open_clouds(settings, make_runtime(settings, context));
    found = distance(source, target, options);
  });
  Summary summary = summarise_gradients(std::move(found.gradients));
  summary.add("distance", found.value).add("stop_reason", std::string(to_string(found.stop_reason)));
  summary.status = status_of(found.stop_reason);
  return to_outcome(std::move(summary));
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): its arrays are moved out.
nb::dict to_dict(Summary summary) {
  nb::dict items;
  for (auto& [key, item] : summary.items) {
    items[key.c_str()] = std::visit([](auto& held) { return to_object(std::move(held)); }, item);
  }
  return items;
}

nb::tuple to_outcome(Summary summary) {
  const int status = int(summary.status);
  const nb::object warning = to_str(summary.warning);
  return nb::make_tuple(to_dict(std::move(summary)), status, warning);
}

Summary summarise_gradients(Gradients gradients) {
  Summary summary;
  summary.add("x", std::move(gradients.source.points))
      .add("y", std::move(gradients.target.points))
      .add("a", std::move(gradients.source.weights))
      .add("b", std::move(gradients.target.weights));
  return summary;
}

Settings to_settings(const Command& command, const nb::dict& keywords) {
  Settings settings = command.blank_settings();
  for (const auto& [key, object] : keywords) {
    const std::string name = to_bytes(key);
    settings.set(name, to_value(name, object));
  }
  return settings;
}

void bind_commands(nb::module_& module) {
  nb::class_<Observers>(module, "Observers")
      .def(nb::init<nb::object, nb::object>(), nb::arg("write_status").none(), nb::arg("on_step").none());
  module.def("command_names", [] {
    Words names;
    for (const Command& command : commands()) names.push_back(command.name);
    return names;
  });
  module.def("describe_command", describe_command);
  module.def("call_command", call_command);
  module.def("differentiate_distance", differentiate_distance);
}

}  // namespace stot::python
