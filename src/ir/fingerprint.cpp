#include "ir/fingerprint.h"

#include "ir/archive.h"

namespace gk::ir {
namespace {

// It leaves out the names of the function and its parameters, so that equal kernels share code.
class CanonicalWriter final : public BasicWriter<CanonicalWriter> {
 public:
  explicit CanonicalWriter(const Function& function)
      : f_(function), values_(function.value_count()), labels_(function.label_count()) {}

  using BasicWriter::write;

  void write(const FunctionFields& fields) { write_all_but(fields, &fields.name); }
  void write(const Parameter& parameter) { write_all_but(parameter, &parameter.name); }

  // Values are numbered as they first appear, and are described there.
  void write(const Value& value) {
    if (!value) return write(0);
    int& number = values_[value.id];
    const bool is_new = number == 0;
    if (is_new) number = ++value_count_;
    write(number);
    if (is_new) write(f_[value]);
  }

  void write(const Node& node) {
    if (node.label != 0 && labels_[node.label] == 0) labels_[node.label] = ++label_count_;
    write(labels_[node.label]);
    write_all_but(node, &node.label);
  }

 private:
  const Function& f_;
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

std::string fingerprint(const Function& function) {
  CanonicalWriter writer(function);
  writer.write(static_cast<const FunctionFields&>(function));
  return std::move(writer.bytes);
}

}  // namespace gk::ir
