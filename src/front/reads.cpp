#include "front/reads.h"

#include <utility>

namespace gk::front {
namespace {

ReadLog* newest_log = nullptr;

}  // namespace

SEXP repeat(const Read& read, const std::vector<SEXP>& arguments) {
  if (read.kind == Read::Kind::Name) return fetch(read.source, arguments);
  return r::evaluate_or_null(read.code);
}

SEXP fetch_and_log(const AccessPath& source, const std::vector<SEXP>& arguments) {
  try {
    SEXP found = fetch(source, arguments);
    if (source.symbol != nullptr && source.steps.empty())
      ReadLog::add({Read::Kind::Name, source}, found);
    return found;
  } catch (const CompileError&) {
    ReadLog::add_unrepeatable();
    throw;
  }
}

ReadLog::ReadLog(SEXP keeper) : keeper_(keeper), outer_(std::exchange(newest_log, this)) {}

ReadLog::~ReadLog() { newest_log = outer_; }

bool ReadLog::is_open() { return newest_log != nullptr; }

void ReadLog::add(const Read& read, SEXP found) {
  ReadLog* const log = newest_log;
  SEXP subject = read.kind == Read::Kind::Name ? read.source.symbol : read.code;
  if (log == nullptr ||
      !log->seen_.emplace(read.kind, subject, read.source.environment, read.source.is_called)
           .second)
    return;
  r::hang(found, log->keeper_);
  r::hang(read.code, log->keeper_);
  for (const AccessPath* path = &read.source; path != nullptr; path = path->scope.get())
    r::hang(path->environment, log->keeper_);
  log->reads.emplace_back(read, found);
}

void ReadLog::add_recipe(SEXP object, const Recipe& recipe) {
  if (newest_log == nullptr || !newest_log->recipes.emplace(object, recipe).second) return;
  r::hang(object, newest_log->keeper_);
  r::hang(recipe.code, newest_log->keeper_);
}

void ReadLog::add_unrepeatable() {
  if (newest_log != nullptr) newest_log->is_complete = false;
}

}  // namespace gk::front
