// Loads, stores, atomics and address conversion. Every access is checked.
//
// One lane runs at a time, so memory is sequentially consistent: orders, scopes, cache hints and
// fences are accepted and have nothing to do.
#include <algorithm>

#include "float_modes.h"
#include "lanewise.h"

namespace ptxsim {
namespace {

enum class Access { kLoad, kStore, kAtomic };

// Memory instructions keep the base address in rows[0], and the space and a count in `mode`.
constexpr uint32_t pack_mode(Space space, uint32_t count) {
  return static_cast<uint32_t>(space) | count << 8;
}
Space space_of(const Instruction& in) { return static_cast<Space>(in.mode & 0xFF); }
uint32_t count_of(const Instruction& in) { return in.mode >> 8; }

constexpr uint64_t window_of(Space space) {
  return space == Space::kShared  ? kSharedWindow
         : space == Space::kLocal ? kLocalWindow
         : space == Space::kParam ? kParamWindow
                                  : 0;
}

Space space_at(uint64_t generic) {
  for (Space space : {Space::kShared, Space::kLocal, Space::kParam})
    if (in_window(generic, window_of(space))) return space;
  return Space::kGlobal;
}

std::vector<uint8_t>& storage(Warp& warp, int lane, Space space) {
  return space == Space::kShared  ? warp.block.shared
         : space == Space::kLocal ? warp.threads[lane].stack
                                  : warp.launch.parameters;
}

[[noreturn]] void report(const Instruction& in, Warp& warp, int lane, Access access, Space space,
                         uint64_t address, uint32_t size) {
  const char* const accesses[] = {"load", "store", "atomic"};
  const char* const spaces[] = {"generic", "global", "constant", "shared", "local", "parameter"};
  const std::string what = std::string(accesses[static_cast<int>(access)]) + " of " +
                           std::to_string(size) + " bytes at " + spaces[static_cast<int>(space)] +
                           " address " + hex(address);
  if (address % size) warp.fault(kMisalignedAddress, in, lane, "misaligned " + what);
  if (!window_of(space))
    warp.fault(
        kIllegalAddress, in, lane,
        "stray " + what + ", " + warp.launch.memory.describe_stray(address, warp.launch.device));
  if (access == Access::kAtomic && space != Space::kShared)
    warp.fault(kInvalidAddressSpace, in, lane, "illegal " + what);
  const int64_t start = space == Space::kShared ? kReservedSharedBytes : 0;
  warp.fault(kIllegalAddress, in, lane,
             "stray " + what + ", at offset " +
                 std::to_string(static_cast<int32_t>(address) - start) + " of " +
                 std::to_string(storage(warp, lane, space).size() - start) + " bytes");
}

template <Access kAccess>
[[gnu::always_inline]] inline uint8_t* locate(const Instruction& in, Warp& warp, int lane,
                                              uint32_t size) {
  uint64_t address = warp.row(in.rows[0])[lane] + in.offset;
  Space space = space_of(in);
  if (space == Space::kGeneric) space = space_at(address);
  uint8_t* data = nullptr;
  if (space == Space::kGlobal || space == Space::kConst) {
    data = warp.launch.memory.find(address, size, warp.launch.device, kAccess != Access::kLoad);
  } else {
    address = static_cast<uint32_t>(address);
    std::vector<uint8_t>& bytes = storage(warp, lane, space);
    const bool allowed = space == Space::kShared  ? address >= kReservedSharedBytes
                         : space == Space::kLocal ? kAccess != Access::kAtomic
                                                  : kAccess == Access::kLoad;
    if (allowed && address + size <= bytes.size()) data = &bytes[address];
  }
  if (!data || address & (size - 1)) report(in, warp, lane, kAccess, space, address, size);
  return data;
}

template <class T>
T read(const uint8_t* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return value;
}

template <class T>
void write(uint8_t* data, T value) {
  std::memcpy(data, &value, sizeof value);
}

template <class T>
void load(const Instruction& in, Warp& warp, Lanes lanes) {
  const uint32_t count = count_of(in);
  for_each_lane(lanes, [&](int lane) {
    const uint8_t* data = locate<Access::kLoad>(in, warp, lane, count * sizeof(T));
    for (uint32_t at = 0; at < count; ++at)
      warp.row(in.rows[1 + at])[lane] = to_bits(read<T>(data + at * sizeof(T)));
  });
}

// For one value at an address that all lanes share, as a kernel's parameters are.
template <class T>
void load_uniform(const Instruction& in, Warp& warp, Lanes lanes) {
  const uint64_t value =
      to_bits(read<T>(locate<Access::kLoad>(in, warp, first_lane(lanes), sizeof(T))));
  uint64_t* out = warp.row(in.rows[1]);
  if (lanes == kAllLanes) {
    std::fill_n(out, kWarpSize, value);
  } else {
    for_each_lane(lanes, [&](int lane) { out[lane] = value; });
  }
}

template <class T>
void store(const Instruction& in, Warp& warp, Lanes lanes) {
  const uint32_t count = count_of(in);
  for_each_lane(lanes, [&](int lane) {
    uint8_t* data = locate<Access::kStore>(in, warp, lane, count * sizeof(T));
    for (uint32_t at = 0; at < count; ++at)
      write(data + at * sizeof(T), from_bits<T>(warp.row(in.rows[1 + at])[lane]));
  });
}

// In the order of their names in decode_atomic.
enum Update : uint32_t {
  kAdd,
  kMin,
  kMax,
  kExchange,
  kCompareSwap,
  kAnd,
  kOr,
  kXor,
  kIncrement,
  kDecrement
};

template <class T>
T updated(Update update, T old, T b, T c) {
  switch (update) {
    case kAdd:
      return to_bits(old) + to_bits(b);
    case kMin:
      return std::min(old, b);
    case kMax:
      return std::max(old, b);
    case kExchange:
      return b;
    case kCompareSwap:
      return old == b ? c : old;
    case kAnd:
      return old & b;
    case kOr:
      return old | b;
    case kXor:
      return old ^ b;
    case kIncrement:
      return old >= b ? 0 : old + 1;
    case kDecrement:
      return old == 0 || old > b ? b : old - 1;
  }
  return old;
}

// rows: the address, the old value, b, c.
template <class T>
void atomic(const Instruction& in, Warp& warp, Lanes lanes) {
  warp.launch.atomics += lane_count(lanes);
  for_each_lane(lanes, [&](int lane) {
    uint8_t* data = locate<Access::kAtomic>(in, warp, lane, sizeof(T));
    const T old = read<T>(data);
    const T b = from_bits<T>(warp.row(in.rows[2])[lane]);
    if constexpr (std::is_integral_v<T>) {
      write(data, updated(Update(count_of(in)), old, b, from_bits<T>(warp.row(in.rows[3])[lane])));
    } else {
      // Single precision flushes subnormals, but only in global memory.
      const bool flush = sizeof(T) == 4 && space_of(in) != Space::kShared &&
                         space_at(warp.row(in.rows[0])[lane] + in.offset) == Space::kGlobal;
      write(data, flush ? flush_subnormal(flush_subnormal(old) + flush_subnormal(b)) : old + b);
    }
    warp.row(in.rows[1])[lane] = to_bits(old);
  });
}

void skip_ordering(Decoder& d) {
  d.take_one_of({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  d.take_one_of({"cta", "cluster", "gpu", "gl", "sys"});
}

void skip_cache_hints(Decoder& d) {
  d.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  d.take_one_of({"L1::evict_normal", "L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  d.take_one_of({"L2::64B", "L2::128B", "L2::256B"});
}

// Takes the state space and reads `[address]`, to give the space that is really accessed.
Location take_address(Decoder& d, size_t index) {
  const Operand& written = d.operand(index);
  d.require(written.form == Operand::kAddress, "expected an address in brackets");
  Location at = d.location(written.items[0]);
  Space space = d.take_space();
  if (space == Space::kParam && (at.space == Space::kLocal || !d.linker().in_kernel()))
    space = Space::kLocal;
  if (at.space == Space::kGeneric) at.space = space;
  d.require(space == Space::kGeneric || space == at.space,
            "the variable is in another state space");
  return at;
}

template <bool kLoad>
void decode_transfer(Decoder& d) {
  skip_ordering(d);
  skip_cache_hints(d);
  if (kLoad) d.take("nc");
  const uint32_t count = d.take("v2") ? 2 : d.take("v4") ? 4 : 1;
  const Type type = d.take_type();
  const Location at = take_address(d, kLoad ? 1 : 0);
  d.require(kLoad || (at.space != Space::kConst && at.space != Space::kParam), "read-only space");

  const Operand& values = d.operand(kLoad ? 0 : 1);
  const bool is_list = values.form == Operand::kList;
  d.require(count == (is_list ? values.items.size() : 1), "wrong number of vector elements");
  const bool uniform = count == 1 && at.space == Space::kParam && at.base == d.linker().constant(0);
  const Type moved{type.kind == Type::kFloat ? Type::kBits : type.kind, type.bytes};
  const Handler run = by_integer_or_byte(moved, [uniform](auto sample) -> Handler {
    using T = decltype(sample);
    return !kLoad ? store<std::make_unsigned_t<T>> : uniform ? load_uniform<T> : load<T>;
  });

  Instruction in = d.make(run, {at.base}, pack_mode(at.space, count));
  in.offset = at.offset;
  for (uint32_t index = 0; index < count; ++index) {
    const Operand& value = is_list ? values.items[index] : values;
    in.rows[1 + index] = kLoad ? d.result(value, type) : d.input(value, type);
  }
  d.emit(in);
}

template <bool kHasResult>
void decode_atomic(Decoder& d) {
  skip_ordering(d);
  const int update =
      d.take_one_of({"add", "min", "max", "exch", "cas", "and", "or", "xor", "inc", "dec"});
  const Type type = d.take_type();
  d.require(update >= 0 && (type.kind != Type::kFloat || update == kAdd));
  const Location at = take_address(d, kHasResult);
  Instruction in =
      d.make(by_number(type, [](auto sample) -> Handler { return atomic<decltype(sample)>; }),
             {at.base, kHasResult ? d.result(0, type) : kSinkRow, d.input(kHasResult + 1, type),
              update == kCompareSwap ? d.input(kHasResult + 2, type) : kSinkRow},
             pack_mode(at.space, update));
  in.offset = at.offset;
  d.emit(in);
}

uint64_t displace(uint64_t base, uint64_t offset) { return base + offset; }

uint64_t into_window(uint32_t base, uint32_t offset, uint64_t window) {
  return window + (base + offset);
}

// A pointer into another space becomes an address that faults when it is used.
uint64_t out_of_window(uint64_t base, uint64_t offset, uint64_t window) {
  return in_window(base + offset, window) ? base + offset - window : 0x80000000;
}

void decode_cvta(Decoder& d) {
  const bool to_space = d.take("to");
  const Space space = d.take_space();
  d.require(space != Space::kGeneric && d.take("u64"));
  const Location at = d.location(d.operand(1));
  const uint64_t window = window_of(space);
  const Handler run = !window    ? lanewise<displace>
                      : to_space ? lanewise<out_of_window>
                                 : lanewise<into_window>;
  d.emit(run,
         {d.result(0, kU64), at.base, d.linker().constant(at.offset), d.linker().constant(window)});
}

bool is_in_space(uint64_t address, Space space) { return space_at(address) == space; }

void decode_isspacep(Decoder& d) {
  const Space space = d.take_space();
  d.require(space != Space::kGeneric && space != Space::kConst);
  d.emit(lanewise<is_in_space>,
         {d.result(0, kPred), d.input(1, kU64), d.linker().constant(to_bits(space))});
}

void decode_prefetch(Decoder& d) {
  d.take_one_of({"L1", "L2"});
  take_address(d, 0);
}

}  // namespace

Rules memory_rules() {
  return {
      {"ld", decode_transfer<true>}, {"ldu", decode_transfer<true>}, {"st", decode_transfer<false>},
      {"atom", decode_atomic<true>}, {"red", decode_atomic<false>},  {"cvta", decode_cvta},
      {"isspacep", decode_isspacep}, {"prefetch", decode_prefetch},  {"membar", skip_ordering},
      {"fence", skip_ordering},
  };
}

}  // namespace ptxsim
