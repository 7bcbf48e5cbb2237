// A field that is left out of the fingerprint would let different kernels share code. So each
// struct is taken apart by a structured binding, which stops compiling when it gains a field.
#include "ir/fingerprint.h"

#include <cstring>
#include <type_traits>

namespace gk::ir {
namespace {

// Stands for any field in a test of how many fields an aggregate has.
struct AnyField {
  template <class T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

// Whether T has more fields than the tuple lists.
template <class T, class Tuple, class = void>
constexpr bool kHasMoreFields = false;
template <class T, class... Fields>
constexpr bool kHasMoreFields<T, std::tuple<Fields...>,
                              std::void_t<decltype(T{std::declval<Fields>()..., AnyField{}})>> =
    true;

class Serialiser {
 public:
  explicit Serialiser(const Function& function)
      : f_(function), values_(function.value_count()), labels_(function.label_count()) {}

  std::string run() {
    // The name is left out, so that equal kernels share their code.
    const auto& [name, parameters, routines, linked, scratch, tables, origins, body, is_kernel,
                 is_whole_function, capacity_site, fast_math, c_abi, in_lanes, block_size,
                 max_threads] = static_cast<const FunctionFields&>(f_);
    write_all(parameters, routines, linked, scratch, tables, origins, body, is_kernel,
              is_whole_function, capacity_site, fast_math, c_abi, in_lanes, block_size,
              max_threads);
    return std::move(bytes_);
  }

 private:
  template <class... Parts>
  void write_all(const Parts&... parts) {
    (write(parts), ...);
  }

  // In LEB128, so that small numbers take one byte and the order of bytes is fixed.
  template <class T>
  std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>> write(T number) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a negative number keeps a code of its own.
    auto rest = static_cast<std::uint64_t>(number);
    for (; rest >= 0x80; rest >>= 7) bytes_.push_back(static_cast<char>(rest | 0x80));
    bytes_.push_back(static_cast<char>(rest));
  }

  // By its bits, which tell -0 from 0 and NA from NaN.
  void write(double number) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    write(bits);
  }

  template <class List, class = typename List::const_iterator>
  void write(const List& list) {
    write(list.size());
    for (const auto& element : list) write(element);
  }

  template <class T>
  void write(const std::optional<T>& optional) {
    write(optional.has_value());
    if (optional) write(*optional);
  }

  template <class First, class Second>
  void write(const std::pair<First, Second>& pair) {
    write_all(pair.first, pair.second);
  }

  template <class T, class Fields = decltype(std::declval<T>().fields()), class = void>
  void write(const T& attribute) {
    static_assert(!kHasMoreFields<T, Fields>, "fields() must list them all.");
    std::apply([this](const auto&... fields) { this->write_all(fields...); }, attribute.fields());
  }

  void write(std::monostate /*nothing*/) {}

  void write(const Attribute& attribute) {
    write(attribute.index());
    std::visit([this](const auto& held) { this->write(held); }, attribute);
  }

  // Values are numbered as they first appear, and are described there.
  void write(Value value) {
    if (!value) return write(0);
    int& number = values_[value.id];
    const bool is_new = number == 0;
    if (is_new) number = ++value_count_;
    write(number);
    if (is_new) write(f_[value]);
  }

  void write(const ValueInfo& info) {
    const auto& [type, kind, array, integer, real, uniformity] = info;
    write_all(type, kind, array, integer, real, uniformity);
  }

  void write(const ArrayType& array) {
    const auto& [kind, element] = array;
    write_all(kind, element);
  }

  void write(const Uniformity& uniformity) {
    const auto& [kind, stride] = uniformity;
    write_all(kind, stride);
  }

  void write(const Node& node) {
    const auto& [op, role, element, returned_as, attribute, operands, results, site, label,
                 parameters, regions, runs_user_code, divergent] = node;
    if (label != 0 && labels_[label] == 0) labels_[label] = ++label_count_;
    write_all(op, role, element, returned_as, attribute, operands, results, site, labels_[label],
              parameters, regions, runs_user_code, divergent);
  }

  void write(const Parameter& parameter) {
    [[maybe_unused]] const auto& [name, value, element, length, is_written, read_only, may_alias,
                                  address_space, bounds] = parameter;
    write_all(value, element, length, is_written, read_only, may_alias, address_space, bounds);
  }

  void write(const Scratch& scratch) {
    const auto& [type, is_shared, capacity] = scratch;
    write_all(type, is_shared, capacity);
  }

  // A routine's name is its identity.
  void write(const Routine& routine) {
    const auto& [name, result, parameters, is_host_routine, touches_arrays] = routine;
    write_all(name, result, parameters, is_host_routine, touches_arrays);
  }

  void write(const CudaSource& source) {
    const auto& [name, code, headers, options] = source;
    write_all(name, code, headers, options);
  }

  const Function& f_;
  std::string bytes_;
  std::vector<int> values_;  // The new number of each, or 0 until it appears.
  std::vector<int> labels_;
  int value_count_ = 0;
  int label_count_ = 0;
};

bool may_report_warning(const Node& node) { return node.op == Op::Warn || node.op == Op::Atomic; }

}  // namespace

void drop_unreported_sites(Function& function) {
  function.origins.clear();
  function.capacity_site = 0;
  walk(function.body, [](Node& node) {
    if (node.op != Op::Check && node.op != Op::Fail && !may_report_warning(node)) node.site = 0;
  });
}

std::vector<int> renumber_sites(Function& function) {
  std::vector<int> old_numbers;
  std::map<int, int> new_numbers;
  const auto renumber = [&](int site) {
    const auto [entry, is_new] =
        new_numbers.try_emplace(site, static_cast<int>(old_numbers.size()));
    if (is_new) old_numbers.push_back(site);
    return entry->second;
  };
  std::set<int> ordered = {0};
  walk(function.body, [&](const Node& node) {
    if (may_report_warning(node)) ordered.insert(node.site);
  });
  for (const int site : ordered) renumber(site);
  walk(function.body, [&](Node& node) {
    node.site = renumber(node.site);
    if (auto* access = std::get_if<AtomicAccess>(&node.attribute))
      access->failure_site = renumber(access->failure_site);
  });
  return old_numbers;
}

std::string fingerprint(const Function& function) { return Serialiser(function).run(); }

}  // namespace gk::ir
