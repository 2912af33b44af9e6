// Fields that ONNX added after IR version 8. An older library keeps them as unknown fields; a newer has accessors.
//
// Debian's library is the older kind, and so is its onnx.proto. Compiling a current one would make every build fetch
// ONNX's Python package, and its classes would clash with those that the library's text parser is built on.
#pragma once

#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {

/// The contents of each length-delimited field of this number that the library does not know.
inline std::vector<std::string> unknown_entries(const google::protobuf::UnknownFieldSet& fields, int number) {
  std::vector<std::string> entries;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      entries.emplace_back(field.length_delimited());
  }
  return entries;
}

/// Of a node or a function.
template <class Proto>
std::string overload_of(const Proto& proto) {
  if constexpr (requires { proto.overload(); }) {
    return proto.overload();
  } else {
    const auto entries = unknown_entries(proto.unknown_fields(), std::is_same_v<Proto, ::onnx::NodeProto> ? 8 : 13);
    return entries.empty() ? "" : entries.back();
  }
}

template <class FunctionProto>
std::vector<::onnx::AttributeProto> default_attributes_of(const FunctionProto& proto) {
  if constexpr (requires { proto.attribute_proto(); }) {
    return {proto.attribute_proto().begin(), proto.attribute_proto().end()};
  } else {
    std::vector<::onnx::AttributeProto> defaults;
    for (const std::string& entry : unknown_entries(proto.unknown_fields(), 11))
      if (!defaults.emplace_back().ParseFromString(entry)) throw invalid("a default attribute is corrupt");
    return defaults;
  }
}

}  // namespace sofie::onnx
