// What the subcommands' reports share: tables, amounts, and the model's name in front of errors.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace sofie::cli {

using Row = std::vector<std::string>;

/// Indented, with the columns lined up.
void print_table(const std::vector<Row>& rows);

/// "1.25 MFLOP", "312 B": three digits and a decimal prefix.
std::string amount(double value, std::string_view unit);
/// "1.25 ms"
std::string duration(double seconds);

/// On stderr, with the model's name in front.
void print_warnings(const std::filesystem::path& model, const std::vector<std::string>& warnings);

/// Whatever `work` throws gets the file's name. What is no fault of the model or the system is an internal error.
void concerning(const std::filesystem::path& file, const std::function<void()>& work);

}  // namespace sofie::cli
