#include "driver/stored_programs.h"

#include <clocale>

#include "driver/profile.h"
#include "driver/program_archive.h"
#include "driver/r_callbacks.h"
#include "front/reads.h"
#include "runtime/disk_cache.h"

namespace gk {
namespace {

using runtime::Digest;
using AssumptionSet = std::set<front::Assumption>;

constexpr std::size_t kProgramsPerKey = 16;

// A read that must come out as it did.
struct Dependency {
  front::Read read;
  // Otherwise it is data, whose value is no part of the code.
  bool is_exact;
};

// The assumptions that a program left out because the arguments refuted them. With other arguments
// the front end would make them.
struct Refutation {
  AssumptionSet assumptions;
  Digest sizes;
};

bool is_code(SEXP object) {
  return object == nullptr || Rf_isFunction(object) || Rf_inherits(object, "gpukernel_function");
}

Digest digest_found(const Dependency& dependency, SEXP found, const std::vector<SEXP>& arguments,
                    ObjectTable& table) {
  if (dependency.is_exact || is_code(found)) return table.add(found);
  const std::optional<front::r::Data> data = front::r::data(found);
  const std::string form = ir::to_bytes(TYPEOF(found), data && data->length == 1,
                                        table.add(Rf_getAttrib(found, R_ClassSymbol)));
  // For `<<-`, it matters which names are one variable.
  const front::AccessPath& source = dependency.read.source;
  const Digest owner = table.add(
      front::r::assignable_owner(front::fetch_environment(source, arguments), source.symbol));
  return runtime::digest_of({form, runtime::bytes_of(owner)});
}

// An entry is its dependencies, each with its digest, and then a program and its refutation.
class Bucket {
 public:
  // The objects of the definition are numbered once, and each entry's after those.
  Bucket(const LoweringRequest& request, SEXP keeper)
      : arguments_(request.arguments.value()),
        abandoned_(request.abandoned ? *request.abandoned : AssumptionSet{}),
        table_(keeper) {
    ir::Writer key;
    key.write(table_.add(definition_of(request.object)));
    for (SEXP argument : arguments_) key.write_all(TYPEOF(argument), Rf_xlength(argument) == 1);
    // These change how R spells code, which can become a name.
    key.write_all(table_.add(Rf_GetOption1(Rf_install("scipen"))),
                  std::string_view(std::setlocale(LC_CTYPE, nullptr)));
    key_ = runtime::digest_of({"programs", key.bytes});
  }

  std::optional<front::Program> find(SEXP keeper) const {
    for (const std::string& entry : entries()) {
      SETCDR(keeper, R_NilValue);
      try {
        if (std::optional<front::Program> program = read_entry(entry, keeper)) return program;
      } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): the front end will say why.
      }
    }
    return std::nullopt;
  }

  // Of two processes that add at once, one may lose its entry, and then lowers again next time.
  void add(const front::Program& program, const front::ReadLog& log, SEXP prelude) const {
    try {
      std::string entry = write_entry(program, log, prelude);
      std::vector<std::string> all = entries();
      all.erase(std::remove(all.begin(), all.end(), entry), all.end());
      all.insert(all.begin(), std::move(entry));
      all.resize(std::min(all.size(), kProgramsPerKey));
      runtime::disk::write(key_, ir::to_bytes(all));
    } catch (const Unwritable&) {  // NOLINT(bugprone-empty-catch): each process lowers it.
    }
  }

 private:
  using Dependencies = std::list<std::pair<Dependency, SEXP>>;  // Each with what it found.

  std::vector<std::string> entries() const {
    const std::optional<std::string> bytes = runtime::disk::read(key_);
    return bytes ? ir::from_bytes<std::vector<std::string>>(*bytes) : std::vector<std::string>();
  }

  // The guards come first, so that no promise is forced which a program in memory would not force.
  Dependencies list_dependencies(const front::Program& program, const front::ReadLog& log,
                                 SEXP prelude) const {
    using Kind = front::Read::Kind;
    using Match = front::Guard::Match;
    Dependencies all;
    for (const front::Guard& guard : program.guards) {
      if (guard.match == Match::Class) continue;
      SEXP found = guard.match == Match::Identical
                       ? guard.expected
                       : table_.keep(front::fetch(guard.source, arguments_));
      all.push_back({{{Kind::Name, guard.source}, true}, found});
    }
    for (const auto& [read, found] : log.reads) {
      if (read.source.environment != prelude)
        all.push_back({{read, read.kind != Kind::Name}, found});
    }
    return all;
  }

  std::string write_entry(const front::Program& program, const front::ReadLog& log,
                          SEXP prelude) const {
    Dependencies dependencies = list_dependencies(program, log, prelude);
    ObjectTable table = table_;
    ProgramWriter out(table, log);
    out.write(dependencies.size());
    while (!dependencies.empty()) {
      // A search may begin in the environment of a closure that another read has to find first.
      const auto next = std::find_if(dependencies.begin(), dependencies.end(), [&](const auto& d) {
        return out.can_write(d.first.read.source);
      });
      if (next == dependencies.end()) throw Unwritable{};
      out.write(next->first);
      out.write(digest_found(next->first, next->second, arguments_, table));
      dependencies.erase(next);
    }
    Refutation refutation{};
    std::set_difference(program.avoided.begin(), program.avoided.end(), abandoned_.begin(),
                        abandoned_.end(),
                        std::inserter(refutation.assumptions, refutation.assumptions.end()));
    if (!refutation.assumptions.empty()) refutation.sizes = digest_sizes(program, arguments_);
    out.write_all(program, refutation);
    return std::move(out.bytes);
  }

  std::optional<front::Program> read_entry(const std::string& entry, SEXP keeper) const {
    ObjectTable table = table_;
    ProgramReader in(entry, table, keeper);
    for (auto count = in.next<std::size_t>(); count > 0; --count) {
      const auto dependency = in.next<Dependency>();
      SEXP found = front::repeat(dependency.read, arguments_);
      if (digest_found(dependency, found, arguments_, table) != in.next<Digest>())
        return std::nullopt;
    }
    auto program = in.next<front::Program>();
    auto [left_out, sizes] = in.next<Refutation>();
    if (!accepts(program, arguments_)) return std::nullopt;
    if (!left_out.empty() && digest_sizes(program, arguments_) != sizes) left_out.clear();
    left_out.insert(abandoned_.begin(), abandoned_.end());
    return suits(program, left_out) ? std::optional(std::move(program)) : std::nullopt;
  }

  const std::vector<SEXP>& arguments_;
  const AssumptionSet abandoned_;
  ObjectTable table_;
  Digest key_{};
};

}  // namespace

front::Program find_or_lower(const LoweringRequest& request, SEXP keeper) {
  // For what is needed only here. It may hold the frames of calls, which the program must not.
  const Rcpp::Shield<SEXP> kept(Rf_cons(R_NilValue, R_NilValue));
  std::optional<Bucket> bucket;
  if (request.arguments && runtime::disk::is_enabled()) bucket.emplace(request, kept);
  if (std::optional<front::Program> found = bucket ? bucket->find(keeper) : std::nullopt)
    return std::move(*found);

  SEXP definition = definition_of(request.object);
  const Step step("compile", front::r::text(front::r::element(definition, "name")), nullptr);
  const Rcpp::RObject prelude = callback::prelude();
  const front::ReadLog log(kept);
  front::Program program;
  // R's accessors longjmp on a damaged definition, which must not leave the log open.
  with_unwind_protection([&] {
    program = front::lower(definition, request.arguments, prelude, keeper,
                           request.abandoned ? *request.abandoned : AssumptionSet{});
  });
  if (bucket && log.is_complete) bucket->add(program, log, prelude);
  return program;
}

Digest digest_sizes(const front::Program& program, const std::vector<SEXP>& arguments) {
  ir::Writer out;
  for (const front::Input& input : program.inputs) {
    SEXP found = front::fetch(input.source, arguments);
    if (found == nullptr) continue;
    const Rcpp::Shield<SEXP> object(found);
    const std::optional<front::r::Data> data = front::r::data_or_strings(object);
    if (!data) continue;
    out.write(data->length);
    for (int k = 0; k < Rf_length(data->dim); ++k) out.write(INTEGER_ELT(data->dim, k));
    if (!input.is_array && data->length == 1 && Rf_isNumeric(object)) out.write(Rf_asReal(object));
  }
  return runtime::digest_of({out.bytes});
}

}  // namespace gk
