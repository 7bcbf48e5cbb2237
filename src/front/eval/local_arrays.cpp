// Arrays that the kernel makes. A local array is a value, as in R, so each variable that holds one
// has storage of its own, and assigning to the variable copies.
#include "front/builtins/families.h"
#include "front/values/type_tags.h"

namespace gk::front {

using ir::Op;

Array Lowering::allocate(const StorageKey& key, RType type, bool is_shared, ir::Value length,
                         ir::Values extents) {
  Array array{type, {}, length, std::move(extents), is_shared, {}};
  array.maker = frame;
  array.is_local = !is_shared;
  const ir::Value parts = b.mul(length, b.like(length, info(type).parts));
  array.allocation = &b.insert(Op::Allocate, {parts}, ir::Type::Pointer);
  array.pointer = array.allocation->result();
  const ir::Value room = b.insert(Op::Capacity, {}, ir::Type::Int64).result();
  place_in(array, key);
  const ir::Value elements = b.apply(Op::FloorDiv, {room, b.like(room, info(type).parts)});
  b.check(b.less_equal(parts, room), room_site(),
          {length, f.boolean(false), elements, f.boolean(false)});
  return array;
}

int Lowering::room_site() {
  return site({"There is no room for an array of ", detail(0, RType::Int64),
               " elements: the limit here is ", detail(1, RType::Int64), "."},
              "Room is set aside at the launch, so let the size depend only on constants, scalar "
              "arguments and extents.");
}

// The array has just been allocated, and its `capacity` node follows that one.
void Lowering::place_in(const Array& array, const StorageKey& key) {
  const auto [entry, is_new] =
      storage_.try_emplace({key, array.type}, static_cast<int>(f.scratch.size()));
  if (is_new) f.scratch.push_back({info(array.type).stored, !array.is_local, 0});
  for (auto node = b.region().rbegin();; ++node) {
    if (&*node != array.allocation) continue;
    node->attribute = node.base()->attribute = ir::ScratchId{entry->second};
    return;
  }
}

void Lowering::fill_array(const Array& array, const std::function<Scalar(ir::Value)>& element) {
  ir::Value offset;
  loop(
      R_NilValue, [&](ir::Value round) { return b.less(offset = round, array.length); },
      [&] {
        store_element(*this, array, offset, promote(b, element(offset), array.type));
        return Null{};
      });
}

Array Lowering::copy(const Value& source, const StorageKey& key, RType type) {
  const auto* array = source.as<Array>();
  Array made = allocate(key, type, false, length_of(*this, source),
                        array != nullptr ? array->extents : ir::Values{});
  fill_array(made, [&](ir::Value offset) { return element_at(*this, source, offset); });
  made.allocation = nullptr;
  return made;
}

Value Lowering::own(Value value, StorageKey key, std::optional<RType> written_type) {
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
  const bool is_value =
      array != nullptr ? !array->is_reference && !array->is_flat : value.as<Sequence>() != nullptr;
  if (!is_value || (!written_type && (array == nullptr || !array->is_local))) return value;
  const RType type = std::max(element_type(value).value(), written_type.value_or(RType::Raw));
  const auto is_at_hand = [&](const ir::Node& node) { return &node == array->allocation; };
  if (array == nullptr || array->allocation == nullptr || array->type != type ||
      std::none_of(b.region().rbegin(), b.region().rend(), is_at_hand)) {
    // The variable's storage has the widest type that it will ever need.
    Value made = with_tag(f, copy(value, key, type), {type_code(f, value), possible_types(value)});
    made.classes = value.classes;
    return made;
  }
  // Nothing else has seen it, so it can be made in the variable's storage to begin with.
  place_in(*array, key);
  array->allocation = nullptr;
  return value;
}

void Lowering::copy_arguments() {
  if (!std::exchange(inferred_.copies_arguments, true)) throw Restart{};
}

// Only `<<-`, or an assignment inside an argument, can reach an array that is lent.
void Lowering::will_overwrite(const Frame& owner) {
  if (&owner == frame && !owner.is_lending) return;
  ++lent_writes_;
  copy_arguments();
}

Value Lowering::holding(const Value& first, const Code& rest) {
  if (!holds_local_array(first)) return rest();
  const Scoped lending(frame->is_lending, true);
  const int before = lent_writes_;
  Value result = rest();
  if (lent_writes_ != before) {
    refuse("A local array is changed in the middle of this call.",
           "Work out the subscripts or arguments first, in statements of their own.");
  }
  return result;
}

Value Lowering::own_variable(Frame& owner, SEXP symbol, Value value, bool is_argument) {
  const auto written = inferred_.written.find({owner.callee.closure.body, symbol});
  const auto type =
      written != inferred_.written.end() ? std::optional(written->second) : std::nullopt;
  if (is_argument && !type && !inferred_.copies_arguments) {
    if (auto* array = value.as<Array>()) array->allocation = nullptr;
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

void Lowering::will_change(Frame& owner, SEXP symbol, RType type) {
  const auto [entry, is_new] =
      inferred_.written.try_emplace({owner.callee.closure.body, symbol}, type);
  const bool is_wider = type > entry->second;
  entry->second = std::max(entry->second, type);
  if (is_new || is_wider) throw Restart{};
  will_overwrite(owner);
}

}  // namespace gk::front
