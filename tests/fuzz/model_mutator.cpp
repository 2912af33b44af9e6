// Changes one field of a model at a time. Most changes to its bytes would get no further than protobuf's parser.
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// One value. The index is -1 unless the field is repeated.
struct Place {
  Message* message;
  const FieldDescriptor* field;
  int index;
};

class Mutator {
 public:
  Mutator(Message& model, unsigned seed) : random_(seed) { collect(model); }

  void mutate() {
    if (places_.empty()) return;
    const Place place = one_of(places_);
    if (place.field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE || random_() % 8 == 0) return remove(place);
    const auto& [message, field, index] = place;
    const auto* reflection = message->GetReflection();
    // A repeated field may also grow.
    const auto write = [&, message = message, field = field, index = index](auto set, auto set_one, auto add,
                                                                            auto value) {
      if (index < 0) return (reflection->*set)(message, field, value);
      random_() % 4 == 0 ? (reflection->*add)(message, field, value)
                         : (reflection->*set_one)(message, field, index, value);
    };
    using R = google::protobuf::Reflection;
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64)
      write(&R::SetInt64, &R::SetRepeatedInt64, &R::AddInt64, integer());
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT32)
      write(&R::SetInt32, &R::SetRepeatedInt32, &R::AddInt32, static_cast<std::int32_t>(integer()));
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_FLOAT)
      write(&R::SetFloat, &R::SetRepeatedFloat, &R::AddFloat, number());
    if (field->cpp_type() != FieldDescriptor::CPPTYPE_STRING) return;
    index < 0 ? reflection->SetString(message, field, text(text_at(place)))
              : reflection->SetRepeatedString(message, field, index, text(text_at(place)));
  }

 private:
  void collect(Message& message) {
    const auto* reflection = message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection->ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      const int end = field->is_repeated() ? reflection->FieldSize(message, field) : 0;
      for (int index = field->is_repeated() ? 0 : -1; index < end; ++index) {
        const bool is_message = field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE;
        if (!is_message || index >= 0) places_.push_back({&message, field, index});
        if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) texts_.push_back(text_at(places_.back()));
        if (is_message)
          collect(index < 0 ? *reflection->MutableMessage(&message, field)
                            : *reflection->MutableRepeatedMessage(&message, field, index));
      }
    }
  }

  static std::string text_at(const Place& place) {
    const auto* reflection = place.message->GetReflection();
    return place.index < 0 ? reflection->GetString(*place.message, place.field)
                           : reflection->GetRepeatedString(*place.message, place.field, place.index);
  }

  static void remove(const Place& place) {
    const auto* reflection = place.message->GetReflection();
    if (place.index < 0) return reflection->ClearField(place.message, place.field);
    const int last = reflection->FieldSize(*place.message, place.field) - 1;
    reflection->SwapElements(place.message, place.field, place.index, last);
    reflection->RemoveLast(place.message, place.field);
  }

  template <class T>
  T one_of(const std::vector<T>& values) {
    return values[random_() % values.size()];
  }

  std::int64_t integer() {
    using Limits = std::numeric_limits<std::int64_t>;
    if (random_() % 4 > 0) return one_of<std::int64_t>({0, 1, -1, 2, static_cast<std::int64_t>(random_() % 32) - 4});
    return one_of<std::int64_t>({100'000, 0x7fffffff, 0x100000000, Limits::max() / 2, Limits::max(), Limits::min()});
  }

  float number() {
    using Limits = std::numeric_limits<float>;
    return one_of<float>({0, -1, 0.5F, 3, 1e-40F, 1e30F, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  }

  /// Another of the model's texts, or this one with other bytes.
  std::string text(std::string old) {
    if (old.empty() || random_() % 2 == 0) return random_() % 4 == 0 ? "" : one_of(texts_);
    LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(old.data()), old.size(), old.size());
    return old;
  }

  std::mt19937 random_;
  std::vector<Place> places_;
  std::vector<std::string> texts_;
};

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  ONNX_NAMESPACE::ModelProto model;
  if (seed % 16 == 0 || !model.ParseFromArray(data, static_cast<int>(size)))
    return LLVMFuzzerMutate(data, size, capacity);
  Mutator(model, seed).mutate();
  const std::string bytes = model.SerializeAsString();
  if (bytes.size() > capacity) return size;
  std::copy(bytes.begin(), bytes.end(), data);
  return bytes.size();
}
