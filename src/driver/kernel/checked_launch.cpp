#include "driver/kernel/checked_launch.h"

#include "driver/inputs.h"
#include "driver/r_callbacks.h"
#include "ir/observation.h"
#include "passes/scalar/passes.h"
#include "runtime/host_routines.h"
#include "targets/cpu/cpu.h"

namespace gk {

front::Program instrumented(front::Program program, const std::set<int>& unwatched) {
  std::map<int, ir::Values> extents;
  for (std::size_t k = 0; k < program.sites.size(); ++k) {
    const auto& array = program.sites[k].array;
    if (array && unwatched.count(static_cast<int>(k) + 1) == 0)
      extents.emplace(k + 1, array->extents);
  }
  runtime::host_routines()[ir::kObserveRoutine] =
      reinterpret_cast<void*>(&runtime::Checker::observe);
  passes::instrument(program.function, extents);
  return program;
}

CheckedLaunch::HostCopy::HostCopy(DeviceArray& array)
    : array_(array),
      other_device_(&cpu::device()),
      other_buffer_(allocate_on(*other_device_, array.bytes)) {
  array.buffer->read(0, other_buffer_->host_address(), array.bytes);
  swap();
}

void CheckedLaunch::HostCopy::swap() noexcept {
  std::swap(array_.device, other_device_);
  std::swap(array_.buffer, other_buffer_);
}

void CheckedLaunch::HostCopy::write_back() const {
  if (is_written) other_buffer_->write(0, array_.buffer->host_address(), array_.bytes);
}

CheckedLaunch::CheckedLaunch(const front::Program& program, const Rcpp::List& objects,
                             Writes writes)
    : program_(program), writes_(writes) {
  for (R_xlen_t k = 0; k < static_cast<R_xlen_t>(program.inputs.size()); ++k) {
    if (!is_gpu_array(objects[k])) continue;
    DeviceArray& array = device_array(objects[k]);
    const bool is_written = program.inputs[k].is_written;
    if (array.device != &cpu::device() || (is_written && writes == Writes::Discarded))
      host_copies_.try_emplace(&array, array);
    const auto host_copy = host_copies_.find(&array);
    if (host_copy != host_copies_.end() && is_written && writes == Writes::Kept)
      host_copy->second.is_written = true;
  }
}

runtime::Checker& CheckedLaunch::start_checker(const runtime::Slot* arguments) {
  std::set<runtime::Slot> written;
  std::set<runtime::Slot> only_read;
  const ir::Function& kernel = program_.function;
  for (std::size_t k = 0; k < kernel.parameters.size(); ++k) {
    const ir::Parameter& parameter = kernel.parameters[k];
    if (kernel.type(parameter.value) != ir::Type::Pointer) continue;
    (parameter.is_written ? written : only_read).insert(arguments[k]);
    if (parameter.is_written) names_.emplace(arguments[k], parameter.name);
  }
  cpu::set_thread_limit(1);  // Each launch sets it anew.
  return checker_.emplace(std::move(written), std::move(only_read));
}

void CheckedLaunch::finish(const runtime::LaunchShape& shape) {
  for (const auto& [array, host_copy] : host_copies_) host_copy.write_back();
  const std::optional<runtime::Finding>& finding = checker_.value().finding();
  if (!finding) return;
  std::vector<RaceReport::Access> accesses;
  const auto add = [&](const runtime::Finding::Accessor& accessor) {
    const char* kind = accessor.event == ir::Observation::Read    ? "read"
                       : accessor.event == ir::Observation::Write ? "write"
                                                                  : "atomic";
    accesses.push_back({kind, program_.sites.at(accessor.site - 1).place, accessor.thread.block,
                        accessor.thread.thread});
  };
  if (finding->earlier) add(*finding->earlier);
  add(finding->access);
  const auto name = names_.find(finding->array);
  const std::int64_t element =
      finding->offset / program_.sites.at(finding->access.site - 1).array.value().parts;
  callback::abort_race({accesses,
                        name != names_.end() ? name->second : "",
                        element,
                        {finding->extents.begin(), finding->extents.end()},
                        writes_ == Writes::Kept},
                       shape);
}

}  // namespace gk
