#include "front/eval/lowering.h"
#include "front/values/type_tags.h"

namespace gk::front {

using ir::Op;

Array LocalArrays::allocate(const StorageKey& key, RType type, bool is_shared, ir::Value length,
                            ir::Values extents) {
  const ir::Value parts = b.mul(length, b.like(length, info(type).parts));
  ir::Node& allocation = b.insert(Op::Allocate, {parts}, ir::Type::Pointer);
  Array array{LocalArray{&allocation}, type, allocation.result(), length, std::move(extents)};
  if (is_shared) array.kind = Reference{cx.frame};
  const ir::Value capacity = b.insert(Op::Capacity, {}, ir::Type::Int64).result();
  place_in(allocation, array, key);
  const ir::Value elements = b.apply(Op::FloorDiv, {capacity, b.like(capacity, info(type).parts)});
  b.check(b.less_equal(parts, capacity), capacity_site(),
          {length, f.boolean(false), elements, f.boolean(false)});
  return array;
}

int LocalArrays::capacity_site() {
  return cx.errors.site(
      {"There is no room for an array of ", detail(0, RType::Int64),
       " elements: the limit here is ", detail(1, RType::Int64), "."},
      "Room is set aside at the launch, so let the size depend only on constants, scalar "
      "arguments and extents.");
}

// The array has just been allocated, and its `capacity` node follows that one.
void LocalArrays::place_in(ir::Node& allocation, const Array& array, const StorageKey& key) {
  const auto [entry, is_new] =
      storage_.try_emplace({key, array.type}, static_cast<int>(f.scratch.size()));
  if (is_new) f.scratch.push_back({info(array.type).stored, !array.is_local(), 0});
  for (auto node = b.region().rbegin();; ++node) {
    if (&*node != &allocation) continue;
    node->attribute = node.base()->attribute = ir::ScratchId{entry->second};
    return;
  }
}

void LocalArrays::fill_array(const Array& array, const std::function<Scalar(ir::Value)>& element) {
  ir::Value offset;
  cx.flow.loop(
      R_NilValue, [&](ir::Value iteration) { return b.less(offset = iteration, array.length); },
      [&] {
        store_element(cx, array, offset, promote(b, element(offset), array.type));
        return Null{};
      });
}

Array LocalArrays::copy(const Value& source, const StorageKey& key, RType type) {
  const auto* array = source.as<Array>();
  Array made = allocate(key, type, false, length_of(cx, source),
                        array != nullptr ? array->extents : ir::Values{});
  fill_array(made, [&](ir::Value offset) { return element_at(cx, source, offset); });
  made.pin();
  return made;
}

Value LocalArrays::own(Value value, StorageKey key, std::optional<RType> written_type) {
  if (auto* list = value.as<List>()) {
    for (std::size_t k = 0; k < list->elements.size(); ++k) {
      StorageKey inner = key;
      std::get<std::string>(inner) += '/' + std::to_string(k);
      Value& element = list->elements[k];
      const auto type = written_type ? element_type(element) : std::nullopt;
      element = own(std::move(element), std::move(inner), type);
    }
    return value;
  }
  auto* array = value.as<Array>();
  const bool is_value = array != nullptr ? !array->is<Reference>() && !array->is<FlatArray>()
                                         : value.as<Sequence>() != nullptr;
  if (!is_value || (!written_type && (array == nullptr || !array->is_local()))) return value;
  const RType type = std::max(element_type(value).value(), written_type.value_or(RType::Raw));
  ir::Node* allocation =
      array != nullptr && array->is<LocalArray>() ? array->get<LocalArray>().allocation : nullptr;
  const auto is_at_hand = [&](const ir::Node& node) { return &node == allocation; };
  if (allocation == nullptr || array->type != type ||
      std::none_of(b.region().rbegin(), b.region().rend(), is_at_hand)) {
    // The variable's storage has the widest type that it will ever need.
    Value made = with_tag(f, copy(value, key, type), {type_code(f, value), possible_types(value)});
    made.classes = value.classes;
    return made;
  }
  // Nothing else has seen it, so it can be made in the variable's storage to begin with.
  place_in(*allocation, *array, key);
  array->pin();
  return value;
}

void LocalArrays::copy_arguments() {
  if (!std::exchange(cx.inferred.copies_arguments, true)) throw Restart{};
}

// Only `<<-`, or an assignment inside an argument, can reach an array that is lent.
void LocalArrays::will_overwrite(const Frame& owner) {
  if (&owner == cx.frame && !owner.is_lending) return;
  ++lent_writes_;
  copy_arguments();
}

Value LocalArrays::holding(const Value& first, const Code& rest) {
  if (!holds_local_array(first)) return rest();
  const Scoped lending(cx.frame->is_lending, true);
  const int before = lent_writes_;
  Value result = rest();
  if (lent_writes_ != before) {
    cx.errors.refuse("A local array is changed in the middle of this call.",
                     "Work out the subscripts or arguments first, in statements of their own.");
  }
  return result;
}

Value LocalArrays::own_variable(Frame& owner, SEXP symbol, Value value, bool is_argument) {
  const auto written = cx.inferred.written.find({owner.callee.closure.body, symbol});
  const auto type =
      written != cx.inferred.written.end() ? std::optional(written->second) : std::nullopt;
  if (is_argument && !type && !cx.inferred.copies_arguments) {
    if (auto* array = value.as<Array>()) array->pin();
    return value;
  }
  // In `l <- l[[1]]` one part's new place may be another's old one.
  const auto* list = value.as<List>();
  if (list != nullptr &&
      std::any_of(list->elements.begin(), list->elements.end(),
                  [](const Value& part) { return part.as<List>() != nullptr; })) {
    value = own(std::move(value), {&owner, symbol, "on the way"}, std::nullopt);
  }
  value = own(std::move(value), {&owner, symbol, ""}, type);
  if (!is_argument && holds_local_array(value)) will_overwrite(owner);
  return value;
}

void LocalArrays::will_change(Frame& owner, SEXP symbol, RType type) {
  const auto [entry, is_new] =
      cx.inferred.written.try_emplace({owner.callee.closure.body, symbol}, type);
  const bool is_wider = type > entry->second;
  entry->second = std::max(entry->second, type);
  if (is_new || is_wider) throw Restart{};
  will_overwrite(owner);
}

}  // namespace gk::front
