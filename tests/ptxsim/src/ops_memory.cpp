// Loads, stores, atomics and address conversion. Every access is checked.
//
// Global memory is weak, by way of L1Cache. Shared memory is sequentially consistent.
#include <algorithm>

#include "access.h"
#include "float_modes.h"
#include "lanewise.h"

namespace ptxsim {
namespace {

std::vector<uint8_t>& storage(Warp& warp, int lane, Space space) {
  return space == Space::kShared  ? warp.block.shared
         : space == Space::kLocal ? warp.threads[lane].stack
                                  : warp.launch.parameters;
}

std::string describe(const Instruction& in, Kind kind, Space space, uint64_t address) {
  const char* const spaces[] = {"generic", "global", "constant", "shared", "local", "parameter"};
  const char* const name = kind == Kind::kLoad ? "load" : kind == Kind::kStore ? "store" : "atomic";
  return std::string(name) + " of " + std::to_string(access_of(in).bytes) + " bytes at " +
         spaces[static_cast<int>(space)] + " address " + hex(address);
}

[[noreturn]] void report(const Instruction& in, Warp& warp, int lane, Kind kind, Space space,
                         uint64_t address) {
  const std::string what = describe(in, kind, space, address);
  if (address % access_of(in).bytes) warp.fault(kMisalignedAddress, in, lane, "misaligned " + what);
  if (!window_of(space))
    warp.fault(
        kIllegalAddress, in, lane,
        "stray " + what + ", " + warp.launch.memory.describe_stray(address, warp.launch.device));
  if (kind == Kind::kAtomic && space != Space::kShared)
    warp.fault(kInvalidAddressSpace, in, lane, "illegal " + what);
  const int64_t start = space == Space::kShared ? kReservedSharedBytes : 0;
  warp.fault(kIllegalAddress, in, lane,
             "stray " + what + ", at offset " +
                 std::to_string(static_cast<int32_t>(address) - start) + " of " +
                 std::to_string(storage(warp, lane, space).size() - start) + " bytes");
}

[[noreturn]] void report_read_only(const Instruction& in, Warp& warp, int lane, Kind kind) {
  warp.fault(kLaunchFailed, in, lane,
             describe(in, kind, Space::kGlobal, address_of(in, warp, lane)) +
                 ", which this launch both writes and reads with ld.global.nc");
}

// The functions below call `operate(lane, data)` for each lane, with the bytes that it addresses.

template <Kind kKind, Space kSpace, class F>
inline void access_on_chip(const Instruction& in, Warp& warp, Lanes lanes, uint32_t size,
                           F operate) {
  constexpr uint32_t kStart = kSpace == Space::kShared ? kReservedSharedBytes : 0;
  constexpr bool kIsAllowed = kSpace == Space::kShared || kKind == Kind::kLoad ||
                              (kSpace == Space::kLocal && kKind == Kind::kStore);
  const uint64_t* const bases = warp.row(in.rows[0]);
  const uint64_t displacement = in.offset;
  for_each_lane(lanes, [&](int lane) {
    const uint64_t address = static_cast<uint32_t>(bases[lane] + displacement);
    std::vector<uint8_t>& bytes = storage(warp, lane, kSpace);
    if (!kIsAllowed || address < kStart || address + size > bytes.size() || address & (size - 1))
      report(in, warp, lane, kKind, kSpace, address);
    operate(lane, &bytes[address]);
  });
}

// Serves the lanes in order, for as long as they address one allocation. Returns the rest.
template <Kind kKind, class F>
inline Lanes access_allocation(const Instruction& in, Warp& warp, Lanes lanes, Space space,
                               uint32_t size, F operate) {
  Launch& launch = warp.launch;
  const uint64_t* const bases = warp.row(in.rows[0]);
  const uint64_t displacement = in.offset;
  const int first = first_lane(lanes);
  const Memory::Span span =
      launch.memory.around(bases[first] + displacement, launch.device, kKind != Kind::kLoad);
  const Route route = access_of(in).route;
  const bool is_on_device = Memory::is_on_device(span.start);
  L1Cache* const cache =
      is_on_device && route != Route::kReadOnly ? warp.block.cache.get() : nullptr;
  const bool is_watched = launch.program.has_read_only_loads && is_on_device &&
                          (kKind != Kind::kLoad || route == Route::kReadOnly);
  ReadOnlyRule::Sector* const sectors = is_watched ? launch.read_only.sectors_of(span) : nullptr;

  for (; lanes; lanes &= lanes - 1) {
    const int lane = first_lane(lanes);
    const uint64_t address = bases[lane] + displacement, offset = address - span.start;
    if (offset >= span.size || offset + size > span.size || address & (size - 1)) {
      if (lane != first) break;
      report(in, warp, lane, kKind, space, address);
    }
    const uint32_t mask = sector_mask(address, size);
    if (sectors && !sectors[offset / kSectorBytes].admits(kKind != Kind::kLoad, mask))
      report_read_only(in, warp, lane, kKind);
    uint8_t* const home = span.data + offset;
    if (!cache) {
      operate(lane, home);
    } else if (kKind == Kind::kAtomic || route == Route::kCoherent) {
      cache->bypass(address, home, size, [&] { operate(lane, home); });
    } else {
      L1Cache::Line& line = cache->fetch(address, home, kKind == Kind::kStore);
      if (kKind == Kind::kStore) line.dirty_near(address) |= mask;
      operate(lane, line.at(address));
    }
  }
  return lanes;
}

template <Kind kKind, class F>
inline void access(const Instruction& in, Warp& warp, Lanes lanes, uint32_t size, F operate) {
  for_each_space(in, warp, lanes, [&](Space space, Lanes alike) {
    if (space == Space::kShared) {
      access_on_chip<kKind, Space::kShared>(in, warp, alike, size, operate);
    } else if (space == Space::kLocal) {
      access_on_chip<kKind, Space::kLocal>(in, warp, alike, size, operate);
    } else if (space == Space::kParam) {
      access_on_chip<kKind, Space::kParam>(in, warp, alike, size, operate);
    } else {
      while (alike) alike = access_allocation<kKind>(in, warp, alike, space, size, operate);
    }
  });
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

// rows: the address, then the values.
template <Kind kKind, class T>
void transfer(const Instruction& in, Warp& warp, Lanes lanes) {
  const auto move = [](uint64_t& value, uint8_t* data) {
    if (kKind == Kind::kLoad) value = to_bits(read<T>(data));
    if (kKind == Kind::kStore) write(data, from_bits<T>(value));
  };
  const uint32_t size = access_of(in).bytes;
  if (size == sizeof(T)) {
    uint64_t* const values = warp.row(in.rows[1]);
    return access<kKind>(in, warp, lanes, sizeof(T),
                         [=](int lane, uint8_t* data) { move(values[lane], data); });
  }
  access<kKind>(in, warp, lanes, size, [&](int lane, uint8_t* data) {
    for (uint32_t at = 0; at < size / sizeof(T); ++at)
      move(warp.row(in.rows[1 + at])[lane], data + at * sizeof(T));
  });
}

// For one of a kernel's parameters, which all lanes share.
template <class T>
void load_parameter(const Instruction& in, Warp& warp, Lanes lanes) {
  uint64_t value = 0;
  access_on_chip<Kind::kLoad, Space::kParam>(
      in, warp, lanes & -lanes, sizeof(T),
      [&](int, uint8_t* data) { value = to_bits(read<T>(data)); });
  assign(warp.row(in.rows[1]), lanes, [value](int) { return value; });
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
  const Access how = access_of(in);
  access<Kind::kAtomic>(in, warp, lanes, sizeof(T), [&](int lane, uint8_t* data) {
    const T old = read<T>(data);
    const T b = from_bits<T>(warp.row(in.rows[2])[lane]);
    if constexpr (std::is_integral_v<T>) {
      write(data, updated(Update(how.update), old, b, from_bits<T>(warp.row(in.rows[3])[lane])));
    } else {
      // Single precision flushes subnormals, but only in global memory.
      const bool flush = sizeof(T) == 4 && how.space != Space::kShared &&
                         space_at(address_of(in, warp, lane)) == Space::kGlobal;
      write(data, flush ? flush_subnormal(flush_subnormal(old) + flush_subnormal(b)) : old + b);
    }
    warp.row(in.rows[1])[lane] = to_bits(old);
  });
}

void release(const Instruction&, Warp& warp, Lanes) {
  if (warp.block.cache) warp.block.cache->release();
}

void acquire(const Instruction&, Warp& warp, Lanes) {
  if (warp.block.cache) warp.block.cache->acquire();
}

void emit_fence(Decoder& d, Handler run, Kind kind) {
  Instruction in = d.make(run, {});
  in.results = 0;
  in.kind = kind;
  d.emit(in);
}

struct Ordering {
  enum Semantics { kUnstated = -1, kWeak, kVolatile, kRelaxed, kAcquire, kRelease, kBoth, kTotal };

  explicit Ordering(Decoder& d)
      : semantics(static_cast<Semantics>(
            d.take_one_of({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"}))),
        is_within_block(d.take_one_of({"cta", "cluster", "gpu", "gl", "sys"}) == 0) {}

  // The threads of a block share a cache, so order among them needs nothing done.
  bool acquires() const {
    return !is_within_block && (semantics == kAcquire || semantics >= kBoth);
  }
  bool releases() const { return !is_within_block && semantics >= kRelease; }

  Semantics semantics;
  bool is_within_block;
};

void emit_access(Decoder& d, const Instruction& in, Ordering ordering) {
  if (ordering.releases()) emit_fence(d, release, Kind::kFence);
  d.emit(in);
  if (ordering.acquires()) emit_fence(d, acquire, Kind::kSimple);
}

void decode_fence(Decoder& d) {
  Ordering ordering(d);
  if (ordering.semantics == Ordering::kUnstated) ordering.semantics = Ordering::kBoth;
  if (ordering.acquires() || ordering.releases())
    emit_fence(d, ordering.acquires() ? acquire : release, Kind::kFence);
}

void skip_cache_hints(Decoder& d) {
  d.take_one_of({"ca", "cs", "lu", "wb"});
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
  const Ordering ordering(d);
  const bool skips_l1 = d.take_one_of({"cg", "cv", "wt"}) >= 0;
  skip_cache_hints(d);
  const Route route = kLoad && d.take("nc")                              ? Route::kReadOnly
                      : skips_l1 || ordering.semantics > Ordering::kWeak ? Route::kCoherent
                                                                         : Route::kCached;
  if (route == Route::kReadOnly) d.linker().program().has_read_only_loads = true;
  const uint32_t count = d.take("v2") ? 2 : d.take("v4") ? 4 : 1;
  const Type type = d.take_type();
  const bool names_parameter = d.has("param");
  const Location at = take_address(d, kLoad ? 1 : 0);
  d.require(kLoad || (at.space != Space::kConst && at.space != Space::kParam), "read-only space");

  const Operand& values = d.operand(kLoad ? 0 : 1);
  const bool is_list = values.form == Operand::kList;
  d.require(count == (is_list ? values.items.size() : 1), "wrong number of vector elements");
  const bool uniform = count == 1 && at.space == Space::kParam && at.base == d.linker().constant(0);
  const Type moved{type.kind == Type::kFloat ? Type::kBits : type.kind, type.bytes};
  const Handler run = by_integer_or_byte(moved, [uniform](auto sample) -> Handler {
    using T = decltype(sample);
    if (!kLoad) return transfer<Kind::kStore, std::make_unsigned_t<T>>;
    return uniform ? load_parameter<T> : transfer<Kind::kLoad, T>;
  });

  const Access how{at.space, route, static_cast<uint8_t>(count * type.bytes), 0};
  Instruction in = d.make(run, {at.base}, bit_cast<uint32_t>(how));
  in.results = kLoad ? low_bits(count) << 1 : 0;
  in.polls = kLoad && route == Route::kCoherent;
  // Machine code has a kernel's parameters as operands, and a call's in registers.
  if (!names_parameter) in.kind = kLoad ? Kind::kLoad : Kind::kStore;
  in.offset = at.offset;
  for (uint32_t index = 0; index < count; ++index) {
    const Operand& value = is_list ? values.items[index] : values;
    in.rows[1 + index] = kLoad ? d.result(value, type) : d.input(value, type);
  }
  emit_access(d, in, ordering);
}

template <bool kHasResult>
void decode_atomic(Decoder& d) {
  const Ordering ordering(d);
  const int update =
      d.take_one_of({"add", "min", "max", "exch", "cas", "and", "or", "xor", "inc", "dec"});
  const Type type = d.take_type();
  d.require(update >= 0 && (type.kind != Type::kFloat || update == kAdd));
  const Location at = take_address(d, kHasResult);
  const Access how{at.space, Route::kCoherent, static_cast<uint8_t>(type.bytes),
                   static_cast<uint8_t>(update)};
  Instruction in =
      d.make(by_number(type, [](auto sample) -> Handler { return atomic<decltype(sample)>; }),
             {at.base, kHasResult ? d.result(0, type) : kSinkRow, d.input(kHasResult + 1, type),
              update == kCompareSwap ? d.input(kHasResult + 2, type) : kSinkRow},
             bit_cast<uint32_t>(how));
  in.offset = at.offset;
  in.results = 0b10;
  in.polls = kHasResult;
  in.kind = Kind::kAtomic;
  emit_access(d, in, ordering);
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
      {"isspacep", decode_isspacep}, {"prefetch", decode_prefetch},  {"membar", decode_fence},
      {"fence", decode_fence},
  };
}

}  // namespace ptxsim
