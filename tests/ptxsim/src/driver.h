// The state behind the driver API, and the frame that every entry point runs in.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "error.h"
#include "module.h"
#include "stream.h"
#include "timeline.h"

#define PTXSIM_API extern "C" __attribute__((visibility("default"))) ptxsim::Result

namespace ptxsim {

// A module, function, stream, event, graph or node. None is reused, so a stale one is caught.
using Handle = uintptr_t;

// Null, CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
constexpr bool is_default_stream(Handle stream) { return stream <= 2; }

struct Event {
  bool has_timing;
  Point recorded = nullptr;
};

struct Context {
  int device = 0;
  int retained = 0;
  Result fault = kSuccess;  // Lasts until the process ends, as on a real device.
  std::map<Handle, std::unique_ptr<Module>> modules;
  std::map<Handle, Kernel*> kernels;
  std::map<Handle, Stream> streams;
  Stream default_stream{this};
  std::map<Handle, Event> events;
  std::map<Handle, Graph> graphs;
  std::map<Handle, Graph> executable_graphs;

  Stream& stream(Handle handle);
  // Runs all queued work, without the caller having waited.
  void drain();
};

struct Driver {
  Driver();

  void check_initialized() const;
  Context& primary(int device);
  // The calling thread's context, which must be usable.
  Context& current();
  Handle new_handle() { return last_handle += 16; }

  std::mutex mutex;
  int process = 0;  // The one that called cuInit.
  Memory memory;
  Timeline timeline;
  Context contexts[kDeviceCount];
  std::list<std::vector<Context*>> stacks;  // One for each thread.
  Handle last_handle = 0x1000;
  uint64_t launches = 0;
  uint64_t atomics = 0;
  int calls_until_failure = 0;  // 0 if none is to fail.
};

Driver& driver();
std::vector<Context*>& context_stack();

inline void check(bool condition, Result otherwise = kInvalidValue) {
  if (!condition) throw Error{otherwise};
}

template <class Map>
auto& look_up(Map& objects, Handle handle) {
  const auto found = objects.find(handle);
  check(found != objects.end(), kInvalidHandle);
  return found->second;
}

// Runs `body` under the driver's lock, and turns what it throws into a result.
template <class Body>
Result guarded(Body body) {
  try {
    const std::lock_guard<std::mutex> lock(driver().mutex);
    int& countdown = driver().calls_until_failure;
    if (countdown != 0) check(--countdown != 0, kUnknown);
    body();
    return kSuccess;
  } catch (const Error& error) {
    return error.result;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  }
}

template <class Body>
Result after_init(Body body) {
  return guarded([&] {
    driver().check_initialized();
    body();
  });
}

template <class Body>
Result in_context(Body body) {
  return after_init([&] { body(driver().current()); });
}

// Stores through an output pointer, which must not be null.
template <class T, class Value>
void put(T* out, Value value) {
  check(out != nullptr);
  *out = static_cast<T>(value);
}

}  // namespace ptxsim
