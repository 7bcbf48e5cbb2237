// Data as bytes that are the same in every process, and back. Numbers, the standard containers and
// structs of those need no code of their own, and a type that has no rule does not compile.
//
// `Self` is the class that derives from a writer or reader. Its own overloads of write() or read()
// take the place of the general rule, at any depth.
#pragma once

#include <cstring>
#include <string_view>

#include "ir/error.h"
#include "ir/fields.h"
#include "ir/ir.h"

namespace gk::ir {

template <class T, template <class...> class Template>
inline constexpr bool kIsInstance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIsInstance<Template<Arguments...>, Template> = true;

template <class T, class = void>
inline constexpr bool kIsTuple = false;  // Pairs and arrays are, too.
template <class T>
inline constexpr bool kIsTuple<T, std::void_t<decltype(std::tuple_size<T>::value)>> = true;

template <class T>
inline constexpr bool kIsSequence = kIsInstance<T, std::vector> || kIsInstance<T, std::list>;

template <class Self>
class BasicWriter {
 public:
  std::string bytes;

  template <class T>
  void write(const T& data) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): a negative number keeps a code of its own.
      write_number(static_cast<std::uint64_t>(data));
    } else if constexpr (std::is_same_v<T, double>) {
      std::uint64_t bits = 0;  // They tell -0 from 0, and NA from NaN.
      std::memcpy(&bits, &data, sizeof bits);
      write_number(bits);
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
      write_number(data.size());
      bytes += data;
    } else if constexpr (kIsInstance<T, std::optional>) {
      write_number(data.has_value());
      if (data) self().write(*data);
    } else if constexpr (kIsInstance<T, std::variant>) {
      write_number(data.index());
      std::visit([this](const auto& held) { this->self().write(held); }, data);
    } else if constexpr (kIsTuple<T>) {
      std::apply([this](const auto&... parts) { this->write_all(parts...); }, data);
    } else if constexpr (kIsSequence<T> || kIsInstance<T, std::set> || kIsInstance<T, std::map>) {
      write_number(data.size());
      for (const auto& element : data) self().write(element);
    } else if constexpr (!std::is_empty_v<T>) {
      for_each_field(data, [this](const auto& field) { this->self().write(field); });
    }
  }

  template <class... Parts>
  void write_all(const Parts&... parts) {
    (self().write(parts), ...);
  }

 protected:
  template <class T>
  void write_all_but(const T& data, const void* omitted_field) {
    for_each_field(data, [&](const auto& field) {
      if (static_cast<const void*>(&field) != omitted_field) self().write(field);
    });
  }

 private:
  friend Self;
  template <class>
  friend class FunctionWriter;
  BasicWriter() = default;

  Self& self() { return static_cast<Self&>(*this); }

  // In LEB128, so that small numbers take one byte and the order of bytes is fixed.
  void write_number(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
    bytes.push_back(static_cast<char>(number));
  }
};

// It trusts the bytes to come from a writer of the same types.
template <class Self>
class BasicReader {
 public:
  // `data` must be as it was constructed.
  template <class T>
  void read(T& data) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
      data = static_cast<T>(read_number());
    } else if constexpr (std::is_same_v<T, double>) {
      const std::uint64_t bits = read_number();
      std::memcpy(&data, &bits, sizeof bits);
    } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
      data = take(read_number());
    } else if constexpr (kIsInstance<T, std::optional>) {
      data.reset();
      if (read_number() != 0) self().read(data.emplace(typename T::value_type{}));
    } else if constexpr (kIsInstance<T, std::variant>) {
      read_variant(data, read_number(), std::make_index_sequence<std::variant_size_v<T>>());
    } else if constexpr (kIsTuple<T>) {
      std::apply([this](auto&... parts) { (this->self().read(parts), ...); }, data);
    } else if constexpr (std::is_same_v<T, std::vector<bool>> || kIsInstance<T, std::set>) {
      for (auto k = read_number(); k > 0; --k)
        data.insert(data.end(), next<typename T::value_type>());
    } else if constexpr (kIsSequence<T>) {
      data.resize(read_number());
      for (auto& element : data) self().read(element);
    } else if constexpr (kIsInstance<T, std::map>) {
      for (auto k = read_number(); k > 0; --k) self().read(data[next<typename T::key_type>()]);
    } else if constexpr (!std::is_empty_v<T>) {
      for_each_field(data, [this](auto& field) { this->self().read(field); });
    }
  }

  template <class T>
  T next() {
    T data{};
    self().read(data);
    return data;
  }

 private:
  friend Self;
  template <class>
  friend class FunctionReader;
  explicit BasicReader(std::string_view bytes) : rest_(bytes) {}

  Self& self() { return static_cast<Self&>(*this); }

  std::string_view take(std::size_t count) {
    ensure(count <= rest_.size(), "a reader takes only what was written");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t read_number() {
    std::uint64_t number = 0;
    for (int shift = 0;; shift += 7) {
      ensure(!rest_.empty() && shift < 64, "a reader takes only what was written");
      const auto byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      number |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
  }

  template <class T, std::size_t... kIndices>
  void read_variant(T& data, std::size_t index, std::index_sequence<kIndices...> /*all*/) {
    ((index == kIndices ? self().read(data.template emplace<kIndices>()) : void()), ...);
  }

  std::string_view rest_;
};

class UndescribedValues {
 public:
  void fill(int count) { has_.assign(count, true); }
  // Whether it was among them.
  bool take(Value value) {
    if (!value || static_cast<std::size_t>(value.id) >= has_.size() || !has_[value.id])
      return false;
    has_[value.id] = false;
    return true;
  }

 private:
  std::vector<bool> has_;
};

// Adds functions. A value belongs to the function that was written last, and is described where it
// first appears. One that nothing refers to is left out, since it may be a number that the front
// end noted of the user's data. Nor is one described that the function does not have, as in a
// program that was refused.
template <class Self>
class FunctionWriter : public BasicWriter<Self> {
 public:
  using BasicWriter<Self>::write;

  void write(const Function& function) {
    function_ = &function;
    undescribed_.fill(function.value_count());
    this->write_all(function.value_count(), function.label_count(),
                    static_cast<const FunctionFields&>(function));
  }

  void write(const Value& value) {
    write(value.id + 1);
    if (undescribed_.take(value)) write((*function_)[value]);
  }

 private:
  friend Self;
  FunctionWriter() = default;

  const Function* function_ = nullptr;
  UndescribedValues undescribed_;
};

template <class Self>
class FunctionReader : public BasicReader<Self> {
 public:
  using BasicReader<Self>::read;

  void read(Function& function) {
    function_ = &function;
    const int values = this->template next<int>();
    const int labels = this->template next<int>();
    while (function.value_count() < values) function.add_value(Type::Bool);
    while (function.label_count() < labels) function.add_label();
    undescribed_.fill(values);
    read(static_cast<FunctionFields&>(function));
  }

  void read(Value& value) {
    value.id = this->template next<int>() - 1;
    if (undescribed_.take(value)) function_->restore(value, this->template next<ValueInfo>());
  }

 private:
  friend Self;
  explicit FunctionReader(std::string_view bytes) : BasicReader<Self>(bytes) {}

  Function* function_ = nullptr;
  UndescribedValues undescribed_;
};

class Writer final : public FunctionWriter<Writer> {
 public:
  Writer() {}  // NOLINT(modernize-use-equals-default): that would make it an aggregate.
};

class Reader final : public FunctionReader<Reader> {
 public:
  explicit Reader(std::string_view bytes) : FunctionReader(bytes) {}
};

template <class... Parts>
std::string to_bytes(const Parts&... parts) {
  Writer writer;
  writer.write_all(parts...);
  return std::move(writer.bytes);
}

template <class T>
T from_bytes(std::string_view bytes) {
  return Reader(bytes).next<T>();
}

}  // namespace gk::ir
