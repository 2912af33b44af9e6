#include "compiler/onnx/import/strings.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/error.hpp"
#include "compiler/ir/hash.hpp"
#include "compiler/ir/portable_kernel.hpp"
#include "runtime_templates/text/strings.hpp"

namespace sofie::onnx {
namespace {

Value sizes_of(Value handles) { return handles & sofie_runtime::longest_text; }

}  // namespace

DType held_type(ElementType type) { return type == ElementType::string ? DType::i64 : storage_type(type); }

Value constant_text(sofie::Graph& graph, const std::string& bytes) {
  require_addressable(graph, std::ssize(bytes));
  const Tensor text(DType::u8, {std::ssize(bytes)});
  std::ranges::copy(bytes, text.as<char>().begin());
  return constant(graph, text);
}

Ints handles_of(const StringList& strings) {
  Ints handles;
  std::int64_t end = 0;
  for (const std::string& text : strings) {
    handles.push_back(sofie_runtime::handle_of(end, std::ssize(text)));
    end += std::ssize(text);
  }
  return handles;
}

std::string joined_text(const StringList& strings) {
  std::string all;
  for (const std::string& text : strings) all += text;
  return all;
}

StringList strings_at(const Tensor& handles, const std::string& text) {
  StringList strings;
  for (const std::int64_t handle : handles.ints())
    strings.push_back(text.substr(sofie_runtime::first_byte(handle), sofie_runtime::byte_count(handle)));
  return strings;
}

StringTensor constant_strings(sofie::Graph& graph, const StringList& strings) {
  return {constant(graph, Tensor::from_ints(DType::i64, {std::ssize(strings)}, handles_of(strings))),
          constant_text(graph, joined_text(strings))};
}

StringTensor constant_strings(sofie::Graph& graph, const TensorData& data) {
  const auto [handles, text] = constant_strings(graph, data.strings);
  return {reshape(handles, {data.values.shape().begin(), data.values.shape().end()}), text};
}

void require_addressable(sofie::Graph& graph, const Dim& bytes) {
  require(graph, less_equal(bytes, sofie_runtime::longest_text), "the strings have {} bytes, which is too many",
          {bytes});
}

Value text_of(const Item& strings) {
  if (!strings.text) throw unsupported("strings are not supported as the scan outputs of a loop");
  return strings.text;
}

Value share_text(Items& items) {
  Values texts;
  std::map<Value, Dim> starts;
  Dim end = 0;
  for (Item& item : items) {
    if (!item.holds_strings()) continue;
    if (const auto* list = std::get_if<Values>(&item.content); list && list->empty()) continue;
    const Value text = text_of(item);
    if (starts.emplace(text, end).second) {
      texts.push_back(text);
      end = end + text.dim(0);
    }
    if (text == texts[0]) continue;
    const Value shift = from_dim(text.graph(), starts.at(text)) * sofie_runtime::handle_of(1, 0);
    item = item.transformed([&](Value handles) { return handles + shift; });
  }
  if (texts.empty()) throw invalid("the sequence is empty");
  if (texts.size() > 1) require_addressable(texts[0].graph(), end);
  const Value shared = texts.size() > 1 ? concat(texts, 0) : texts[0];
  for (Item& item : items)
    if (item.holds_strings()) item.text = shared;
  return shared;
}

Item compacted(const Item& strings) {
  Item result = strings;
  const Value text = text_of(strings);
  Value& handles = strings.is_tensor() ? std::get<Value>(result.content) : std::get<Stack>(result.content).padded;
  const StringTensor copy = concatenated({handles, text}, {scalar(text.graph(), DType::i64, 0), text});
  handles = copy.handles;
  result.text = copy.text;
  return result;
}

std::pair<Value, Type> laid_out(Value sizes) {
  const auto kernel = portable_kernel("lay_out_strings", strings_header, sofie_runtime::lay_out_strings);
  const Values layout = call(sizes.graph(), kernel, 1, {sizes}, {sizes.type(), {DType::i64, {}}}, {sizes.size()});
  const Dim bytes = read_dims(layout[1], {0, Bounds().high})[0];
  require_addressable(sizes.graph(), bytes);
  return {layout[0], {DType::u8, {bytes}}};
}

StringTensor concatenated(StringTensor a, StringTensor b) {
  const auto [places, text] = laid_out(sizes_of(a.handles) + sizes_of(b.handles));
  const Values inputs{broadcast_to(a.handles, places.shape()), a.text, broadcast_to(b.handles, places.shape()), b.text,
                      places};
  const auto kernel = portable_kernel("join_strings", strings_header, sofie_runtime::join_strings);
  return {places, call(places.graph(), kernel, places.size(), inputs, {text})[0]};
}

Value ranks_of(const StringTensor& x) {
  return call(x.text.graph(), portable_kernel("rank_strings", strings_header, sofie_runtime::rank_strings), 1,
              {x.handles, x.text}, {x.handles.type(), x.handles.type()}, {x.handles.size()})[0];
}

Value positions_among(const StringTensor& x, const StringList& keys) {
  sofie::Graph& graph = x.text.graph();
  std::map<std::string, std::int64_t> positions;
  for (std::int64_t i = 0; i < std::ssize(keys); ++i) positions[keys[i]] = i;
  StringList sorted;
  Ints order;
  for (const auto& [key, position] : positions) {
    sorted.push_back(key);
    order.push_back(position);
  }
  order.push_back(std::ssize(keys));

  const StringTensor table = constant_strings(graph, sorted);
  const auto kernel = portable_kernel("look_up_strings", strings_header, sofie_runtime::look_up_strings);
  const Value found = call(graph, kernel, x.handles.size(), {x.handles, x.text, table.handles, table.text},
                           {x.handles.type()}, {std::ssize(sorted)})[0];
  return gather(constant(graph, Tensor::from_ints(DType::i64, {std::ssize(order)}, order)), found, 0);
}

Tensor hashes_of(const StringList& strings, const Ints& shape) {
  const Tensor hashes(DType::i64, shape);
  std::ranges::transform(strings, hashes.as<std::uint64_t>().begin(),
                         [](const std::string& text) { return Hash().add(text).value(); });
  return hashes;
}

}  // namespace sofie::onnx
