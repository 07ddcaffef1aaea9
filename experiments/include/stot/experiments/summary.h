#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "stot/core/result.h"

namespace stot {

/// How a command ended, numbered as the process's exit status. Bad input is an InputError instead.
enum class Status { done = 0, failed = 1, unconverged = 3, interrupted = 130 };

Status status_of(StopReason reason);

/// What a command found: values by name, in order. It becomes text, JSON or a Python object.
struct Summary {
  /// std::monostate and a non-finite double are JSON's null.
  using Item = std::variant<std::monostate, bool, Index, double, std::string, std::vector<std::string>,
                            Vector, IndexVector, Matrix, IndexMatrix, std::vector<Summary>>;

  std::vector<std::pair<std::string, Item>> items;
  Status status = Status::done;
  /// Printed for people in place of the items, if not empty.
  std::string text;
  /// Why the status is not `done`, and what to do about it. Goes to stderr.
  std::string warning;

  Summary& add(std::string key, Item item);
  Summary& add_optional(std::string key, std::optional<double> number);
};

/// The figures of a solve, with its status.
Summary summarise(const Result& result);

std::string to_json(const Summary& summary);
std::string to_text(const Summary& summary);

}  // namespace stot
