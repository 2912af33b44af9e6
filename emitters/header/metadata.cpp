#include "emitters/header/session.hpp"

namespace sofie {

void write_metadata(SessionWriter& session, const Unit& unit) {
  const Metadata& metadata = unit.graph.metadata;
  CodeWriter& lookup = session.open_free({"The model's metadata_props. A 0 follows each text.",
                                          "std::optional<std::string_view>",
                                          "metadata",
                                          {{"[[maybe_unused]] std::string_view", "key"}}});
  Strings keys;
  for (const auto& [key, value] : metadata) {
    lookup.open("if (key == {})", keys.emplace_back(string_view_literal(key)));
    define_text(lookup, "text", value);
    lookup.line("return std::string_view(text, sizeof text - 1);");
    lookup.close();
  }
  lookup.line("return std::nullopt;");
  session.close();
  session.open_free({"In alphabetical order.", "std::vector<std::string_view>", "metadata_keys"})
      .list("return {", keys, "};");
  session.close();
}

}  // namespace sofie
