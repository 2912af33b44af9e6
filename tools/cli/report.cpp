#include "tools/cli/report.hpp"

#include <algorithm>
#include <new>
#include <system_error>

#include "compiler/ir/error.hpp"

namespace sofie::cli {
namespace {

std::string scaled(double value, const std::vector<std::string_view>& prefixes, std::string_view unit) {
  std::size_t step = 0;
  for (; value >= 999.5 && step + 1 < prefixes.size(); ++step) value /= 1000;
  return fmt::format("{:.3g} {}{}", value, prefixes[step], unit);
}

}  // namespace

void print_table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("  {:{}}", row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string amount(double value, std::string_view unit) { return scaled(value, {"", "k", "M", "G", "T", "P"}, unit); }

std::string duration(double seconds) { return scaled(seconds * 1e9, {"n", "u", "m", ""}, "s"); }

void print_warnings(const std::filesystem::path& model, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    fmt::print(stderr, "{}: warning: {}\n", printable(model.string()), printable(warning));
}

void concerning(const std::filesystem::path& file, const std::function<void()>& work) {
  const std::string place = file.string();
  try {
    work();
  } catch (const Error& error) {
    throw error.within(place);
  } catch (const std::bad_alloc&) {
    throw unsupported("there is not enough memory to compile it").within(place);
  } catch (const std::system_error&) {
    throw;
  } catch (const std::exception& error) {
    throw internal_error("{}", error.what()).within(place);
  }
}

}  // namespace sofie::cli
