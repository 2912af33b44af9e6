/// Describes results, and keeps what C needs of them beyond the Session's memory.
class Results {
 public:
  void clear() {
    strings_.clear();
    pointers_.clear();
    sequences_.clear();
  }

  template <class Output>
  sofie_tensor tensor(const Output& output, int type) {
    sofie_tensor result{output.data(), type, 0, {}};
    for (const auto extent : output.shape()) result.shape[result.rank++] = static_cast<int64_t>(extent);
    if constexpr (std::is_same_v<decltype(output.data()), const std::string_view*>) {
      std::vector<const char*>& pointers = pointers_.emplace_back();
      for (const std::string_view text : output) {
        if (text.find('\0') != text.npos) throw std::runtime_error("a result has a zero byte, which ends a C string");
        pointers.push_back(strings_.emplace_back(text).c_str());
      }
      result.data = pointers.data();
    }
    return result;
  }

  template <class Outputs>
  sofie_tensor sequence(const Outputs& outputs, int type) {
    std::vector<sofie_tensor>& tensors = sequences_.emplace_back();
    for (const auto& output : outputs) tensors.push_back(tensor(output, type));
    return {tensors.data(), SOFIE_SEQUENCE, 1, {static_cast<int64_t>(tensors.size())}};
  }

 private:
  std::deque<std::string> strings_;
  std::deque<std::vector<const char*>> pointers_;
  std::deque<std::vector<sofie_tensor>> sequences_;
};
