// Bindings for what users ask about devices: their list, limits, memory, toolchain and profile.
#include "api.h"
#include "driver/choose_device.h"
#include "driver/device_memory.h"
#include "driver/profile.h"
#include "targets/cpu/cpu.h"
#include "targets/grid_values.h"
#include "targets/registry.h"

// [[Rcpp::export(rng = false)]]
Rcpp::List list_devices() {
  return gk::with_conditions([] {
    Rcpp::List rows;
    for (const gk::runtime::Device* device : gk::targets::all_devices()) {
      const gk::runtime::DeviceInfo& info = device->info();
      using Rcpp::Named;
      rows.push_back(
          Rcpp::List::create(Named("device") = info.id, Named("name") = gk::utf8(info.name),
                             Named("arch") = info.arch, Named("processors") = info.processors,
                             Named("memory") = static_cast<double>(info.memory_bytes)));
    }
    return rows;
  });
}

// [[Rcpp::export(rng = false)]]
std::string device_id(SEXP device) {
  return gk::with_conditions([&] { return gk::find_device(device).info().id; });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List grid_values(SEXP target) {
  return gk::with_conditions([&] {
    const std::string text = gk::front::r::text(target);
    const gk::targets::GridValues values = gk::targets::platform_of(text) != nullptr
                                               ? gk::targets::grid_values(gk::find_device(target))
                                               : gk::targets::grid_values(text);
    Rcpp::List list;
    for (const auto& [name, value] : values) list[name] = static_cast<int>(value);
    return list;
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List list_toolchain() {
  return gk::with_conditions([] {
    using Rcpp::Named;
    Rcpp::List rows;
    for (const gk::runtime::Component& component : gk::targets::probe_components()) {
      rows.push_back(Rcpp::List::create(
          Named("part") = component.name, Named("found") = component.problem.empty(),
          Named("version") = component.version, Named("path") = component.path,
          Named("advice") = component.problem));
    }
    return rows;
  });
}

// [[Rcpp::export(rng = false)]]
int worker_count() {
  return gk::with_conditions([] {
    gk::apply_thread_limit();
    return gk::cpu::usable_threads();
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List list_memory(bool release) {
  return gk::with_conditions([&] {
    using Rcpp::Named;
    if (release) gk::release_unused_memory();
    Rcpp::List rows;
    for (gk::runtime::Device* device : gk::targets::all_devices()) {
      const gk::runtime::Pool& pool = gk::runtime::Pool::of(*device);
      rows.push_back(Rcpp::List::create(
          Named("device") = device->info().id, Named("used") = static_cast<double>(pool.used()),
          Named("pooled") = static_cast<double>(pool.idle()),
          Named("peak") = static_cast<double>(pool.peak()),
          Named("total") = static_cast<double>(device->info().memory_bytes)));
    }
    return rows;
  });
}

// [[Rcpp::export(rng = false)]]
double profile_begin() { return gk::begin_profile(); }

// [[Rcpp::export(rng = false)]]
void profile_end() { gk::end_profile(); }

// [[Rcpp::export(rng = false)]]
Rcpp::List profile_since(double time) {
  using Rcpp::Named;
  const std::vector<gk::ProfileRow> rows = gk::profile_rows_since(time);
  const double total = gk::profile_time() - time;
  const auto count = static_cast<R_xlen_t>(rows.size());
  Rcpp::CharacterVector kind(count), name(count), device(count);
  Rcpp::NumericVector start(count), seconds(count), bytes(count), threads(count), own(count);
  Rcpp::IntegerVector place(count);
  for (R_xlen_t k = 0; k < count; ++k) {
    const gk::ProfileRow& row = rows[k];
    kind[k] = row.kind;
    name[k] = gk::utf8(row.name);
    device[k] = row.device;
    start[k] = row.start - time;
    seconds[k] = row.seconds;
    bytes[k] = row.bytes ? static_cast<double>(*row.bytes) : NA_REAL;
    threads[k] = row.threads ? static_cast<double>(*row.threads) : NA_REAL;
    own[k] = row.own_seconds;
    place[k] = row.place >= 0 ? row.place + 1 : NA_INTEGER;
  }
  Rcpp::List places;
  for (const gk::front::SourceLocation& known : gk::profile_places())
    places.push_back(gk::to_r(known));
  const Rcpp::List steps = Rcpp::List::create(
      Named("kind") = kind, Named("name") = name, Named("device") = device, Named("start") = start,
      Named("seconds") = seconds, Named("bytes") = bytes, Named("threads") = threads);
  return Rcpp::List::create(Named("steps") = steps, Named("own_seconds") = own,
                            Named("place") = place, Named("places") = places,
                            Named("total") = total);
}
