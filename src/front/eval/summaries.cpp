#include "front/eval/lowering.h"
#include "front/eval/philox.h"
#include "front/eval/signature.h"
#include "front/values/flat_arrays.h"
#include "ir/rewrite.h"

namespace gk::front {
namespace {

Summary::Form form_of(const Value& value) {
  using Form = Summary::Form;
  if (as_vector(value) || value.as<Text>() != nullptr) return Form::Short;
  if (value.parts() != nullptr) return Form::List;
  if (value.as<OptionalScalar>() != nullptr || value.as<Null>() != nullptr) return Form::Optional;
  const auto* array = value.as<Array>();
  if (array == nullptr) return element_type(value) ? Form::Long : Form::Other;
  const FlatArray& flat = array->flat();
  const bool has_labels = labels_of(*array, 0).pointer || labels_of(*array, 1).pointer;
  if (flat.exists || flat.attributes) return Form::Other;
  if (array->extents.empty()) return has_labels ? Form::Labelled : Form::Long;
  return has_labels || flat.has_dim || array->extents.size() != 2 ? Form::Other : Form::Matrix;
}

bool has_node(const ir::Region& code, const std::function<bool(const ir::Node&)>& test) {
  return std::any_of(code.begin(), code.end(),
                     [&](const ir::Node& node) { return ir::contains(node, test); });
}

void remove_warnings(ir::Node& node) {
  for (ir::Region& region : node.regions) {
    region.remove_if([](const ir::Node& inner) { return inner.op == ir::Op::Warn; });
    for (ir::Node& inner : region) remove_warnings(inner);
  }
}

}  // namespace

Callable Summaries::summarise(Callable rule, SEXP call, bool is_serial) {
  if (rule.summary) {
    const std::optional<Summary::Template>& body = rule.summary->body;
    if (!is_serial || !body || !body->avoids_libraries || cx.iterations.is_in_parallel_for())
      return rule;
    rule.summary = nullptr;
  }
  const auto known =
      by_signature_.empty() ? by_signature_.end() : by_signature_.find(signature_of(cx, rule));
  if (known != by_signature_.end()) {
    rule.summary = known->second;
    return rule;
  }
  auto summary = std::make_shared<const Summary>(lower_once(rule, call, is_serial));
  if (!summary->body) by_signature_[signature_of(cx, rule)] = summary;
  rule.summary = std::move(summary);
  return rule;
}

Summary Summaries::lower_once(const Callable& rule, SEXP call, bool is_serial) {
  std::vector<Variable>& early = forced_early_[{cx.frame, call}];
  const Checkpoint lazy = cx.flow.checkpoint();
  for (;;) {
    cx.iterations.force_now(early);
    const Checkpoint start = cx.flow.checkpoint();
    Summary summary = lower_iteration(rule, call, is_serial);
    const bool is_stale = cx.iterations.changes_inputs_of(early, lazy.variables.state, start);
    const std::vector<Variable> more = cx.iterations.hoistable_arguments(start);
    const auto is_draw = [](const ir::Node& node) { return node.op == ir::Op::Draw; };
    summary.is_independent = summary.body && cx.iterations.is_independent(start) &&
                             !(cx.r_draws.are_wanted() && has_node(summary.body->code, is_draw));
    cx.flow.go_back(is_stale ? lazy : start);
    if (is_stale) {
      early.clear();
    } else if (!more.empty()) {
      early.insert(early.end(), more.begin(), more.end());
    } else {
      // A function among the results would refer to variables that have been taken back.
      if (!summary.is_independent || holds_function(summary.body->result)) summary.body.reset();
      return summary;
    }
  }
}

Summary Summaries::lower_iteration(const Callable& rule, SEXP call, bool is_serial) {
  Summary::Template body{};
  for (ir::Value* unknown : {&body.offset, &body.stream_key, &body.stream_position})
    *unknown = f.add_value(ir::Type::Int64);
  const int avoided_libraries = cx.iterations.avoided_libraries();
  try {
    const Scoped detached(b, ir::Builder(f, body.code));
    const Scoped inside = cx.iterations.enter(!is_serial);
    const RandomStreams::Iteration iteration(cx.random, body.code, {}, body.stream_position);
    cx.random.streams().back().key = body.stream_key;
    body.result = cx.calls.call_values(rule, call, {known(b, RType::Int64, body.offset)}, {""});
    body.draw_count = cx.random.draw_count();
    body.spare_draw = cx.random.exchange_spare_draw(f.real(ir::Type::Double, 0));
  } catch (const Unreachable&) {
    return {};
  }
  body.avoids_libraries = cx.iterations.avoided_libraries() != avoided_libraries;
  body.draws = has_node(body.code, [&](const ir::Node& node) {
    return std::count(node.operands.begin(), node.operands.end(), body.stream_key) != 0;
  });
  const bool prints =
      has_node(body.code, [](const ir::Node& node) { return node.op == ir::Op::Print; });
  return {form_of(body.result), false, prints, std::move(body)};
}

bool Summaries::can_clone(const Summary& summary) const {
  if (!summary.body || (summary.body->avoids_libraries && cx.iterations.may_call_library()))
    return false;
  return !summary.body->draws ||
         (!cx.random.streams().empty() && f.equals(cx.random.draw_count(), 0));
}

Value Summaries::clone(const Summary& summary, ir::Value offset) {
  const Summary::Template& body = summary.body.value();
  ir::Cloner cloner(f, f);
  cloner.set(body.offset, offset);
  if (body.draws) {
    cloner.set(body.stream_key, stream_key(cx, cx.random.streams().size()));
    cloner.set(body.stream_position, cx.random.streams().back().position);
  }
  const auto separate = [&](ir::Node& node) {
    if (auto* origin = std::get_if<ir::OriginId>(&node.attribute)) {
      f.origins.push_back(std::set(f.origins[origin->index]));
      origin->index = static_cast<int>(f.origins.size()) - 1;
    }
    // The race checker finds an access's subscripts through its site.
    if (node.site == 0 || !program.sites[node.site - 1].array) return;
    Site site = program.sites[node.site - 1];
    site.array->extents = cloner(site.array->extents);
    site.array->subscripts = cloner(site.array->subscripts);
    program.sites.push_back(std::move(site));
    node.site = static_cast<int>(program.sites.size());
  };
  for (const ir::Node& node : body.code) {
    if (cx.errors.suppresses_warnings && node.op == ir::Op::Warn) continue;
    ir::Node& copy = cloner.copy(b, node);
    if (cx.errors.suppresses_warnings) remove_warnings(copy);
    ir::walk(copy, [&](ir::Node& inner) {
      cx.count_step();
      separate(inner);
    });
  }
  if (body.draws) {
    cx.random.set_draw_count(cloner(body.draw_count));
    cx.random.exchange_spare_draw(cloner(body.spare_draw));
  }
  cx.types.count_call();
  Value result = body.result;
  for_each_ir_value(result, [&](ir::Value& value) { value = cloner(value); });
  return result;
}

}  // namespace gk::front
