#include "emitters/text/runtime_files.hpp"

#include "tests/support/catch.hpp"

namespace sofie {

TEST_CASE("runtime files are embedded with their semicolons and backslashes") {
  const std::string json(runtime_files().at("runtime_templates/weights/json.hpp"));
  CHECK_THAT(json, ContainsSubstring(R"(const char* const letters = "\"\\/bfnrt";)"));
  CHECK(runtime_files().contains("runtime_templates/core/macros_end.inc"));
}

}  // namespace sofie
