#include "front/eval/signature.h"

#include <sstream>

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

class Signature {
 public:
  explicit Signature(Lowering& cx) : cx_(cx) {}

  std::string text() const { return out_.str(); }

  void add(const Callable& callee) {
    out_ << "function " << callee.builtin << ' ' << callee.rewriter << ' ' << callee.external << ' '
         << callee.closure.body << ' ' << callee.closure.environment << ' ';
    // What lies outside the compiled code stays the same while that is lowered.
    if (callee.frame == nullptr) return;
    add_variables(callee.closure.formals, callee.frame);
    add_variables(callee.closure.body, callee.frame);
    // A string can name a function too, as in `do.call("f", x)`.
    for (Frame* scope = callee.frame; scope != nullptr && !scope->in_prelude;
         scope = scope->callee.frame) {
      for (const auto& [symbol, slot] : scope->slots) {
        const BindingPtr binding = cx_.scopes.state()[slot];
        if (binding && (!binding->value || binding->value->as<Callable>() != nullptr))
          add_variable(*scope, symbol);
      }
    }
  }

 private:
  void add_variables(SEXP code, Frame* scope) {
    for (std::vector<SEXP> pending = {code}; !pending.empty();) {
      SEXP node = pending.back();
      pending.pop_back();
      if (TYPEOF(node) == LANGSXP || TYPEOF(node) == LISTSXP)
        pending.insert(pending.end(), {CDR(node), CAR(node)});
      if (TYPEOF(node) != SYMSXP) continue;
      // A call passes over variables that are not functions, so the outer ones count too.
      for (Frame* owner = cx_.scopes.owner(scope, node); owner != nullptr;
           owner = cx_.scopes.owner(owner->callee.frame, node))
        add_variable(*owner, node);
    }
  }

  void add_variable(Frame& owner, SEXP symbol) {
    const auto [entry, is_new] = variables_.try_emplace({&owner, symbol}, variables_.size());
    out_ << 'v' << entry->second << ' ';
    if (!is_new) return;
    const Scoped nested = cx_.go_deeper();
    if (symbol == R_DotsSymbol) {
      for (const Argument& argument : owner.dots) {
        add(argument.name);
        add_variables(argument.expression, &owner);
      }
    }
    const BindingPtr binding = cx_.scopes.binding(owner, symbol);
    add(binding->is_set);
    if (binding->value) {
      Value value = *binding->value;
      add_form(value);
      for_each_ir_value(value, [&](ir::Value part) { add(part); });
    }
    if (binding->promise && binding->promise->expression != nullptr) {
      out_ << binding->promise->expression << ' ';
      add_variables(binding->promise->expression, binding->promise->frame);
    }
  }

  // Computed values are numbered as they are met, since the code may test two for being the same.
  void add(ir::Value value) {
    if (value && cx_.f.is_constant(value)) {
      out_ << 'c' << value.id << ' ';
    } else {
      out_ << '%' << computed_.try_emplace(value, computed_.size()).first->second << ' ';
    }
  }

  void add(const std::string& text) { out_ << text.size() << ':' << text; }

  void add_form(const Value& value) {
    out_ << '(' << value.index() << ' ';
    add(describe(value));
    for (const RType type : value.tag.types.list()) out_ << 't' << static_cast<int>(type);
    for (const int data_class : value.classes) out_ << 'k' << data_class;
    if (const auto* text = value.as<Text>())
      text->passed() ? add(text->passed()) : add(text->text());
    if (const auto* callee = value.as<Callable>()) add(*callee);
    if (const auto* list = value.as<ExternalList>()) out_ << list->object;
    if (const auto* opaque = value.as<Opaque>()) out_ << opaque->object;
    if (const auto* record = value.as<Record>()) out_ << info(record->kind).name;
    if (const auto* array = value.as<Array>()) {
      const FlatArray& flat = array->flat();
      out_ << array->kind.index() << ' ' << array->extents.size() << !flat.has_dim << !flat.exists;
      for (const Labels& labels : flat.labels) out_ << !labels.pointer;
      if (flat.attributes) add_form(*flat.attributes);
    }
    if (const auto* opaque = value.as<Opaque>()) {
      for (const Value& form : opaque->forms) add_form(form);
    }
    if (const List* list = value.parts()) {
      for (const std::string& name : list->names) add(name);
      for (const Value& element : list->elements) add_form(element);
    }
    out_ << ')';
  }

  Lowering& cx_;
  std::ostringstream out_;
  std::map<std::pair<const Frame*, SEXP>, std::size_t> variables_;
  std::map<ir::Value, std::size_t> computed_;
};

}  // namespace

std::string signature_of(Lowering& cx, const Callable& closure) {
  Signature signature(cx);
  signature.add(closure);
  return signature.text();
}

}  // namespace gk::front
