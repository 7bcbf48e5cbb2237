#include "front/eval/lowering.h"

namespace gk::front {
namespace {

constexpr const char* kDrawCount = "*draws*";
constexpr const char* kSpareDraw = "*spare*";

}  // namespace

RandomStreams::Iteration::Iteration(RandomStreams& streams, ir::Region& region, ir::Value draw,
                                    ir::Value position)
    : streams_(streams) {
  streams.streams_.push_back({&region, draw, {}, position});
  streams.begin();
}

void RandomStreams::Iteration::end() {
  Lowering& cx = streams_.cx;
  for (const char* name : {kDrawCount, kSpareDraw})
    cx.scopes.forget(cx.outermost_frame(), streams_.variable(name));
}

SEXP RandomStreams::variable(const char* name) const {
  return Rf_install(streams_.empty() ? name : (name + std::to_string(streams_.size())).c_str());
}

void RandomStreams::begin() {
  set_draw_count(f.integer(ir::Type::Int64, 0));
  cx.scopes.set(cx.outermost_frame(), variable(kSpareDraw),
                known(b, RType::Double, f.real(ir::Type::Double, 0)));
}

ir::Value RandomStreams::draw_count(const State& state) const {
  return state[cx.scopes.slot(cx.outermost_frame(), variable(kDrawCount))]
      ->value->as<Scalar>()
      ->number;
}

ir::Value RandomStreams::draw_count() const { return draw_count(cx.scopes.state()); }

void RandomStreams::set_draw_count(ir::Value count) {
  cx.scopes.set(cx.outermost_frame(), variable(kDrawCount), known(b, RType::Int64, count));
}

ir::Value RandomStreams::count_draw() {
  const ir::Value count = draw_count();
  set_draw_count(b.add(count, b.like(count, 1)));
  return count;
}

ir::Value RandomStreams::exchange_spare_draw(ir::Value spare) {
  SEXP symbol = variable(kSpareDraw);
  const ir::Value kept = cx.scopes.read_in(cx.outermost_frame(), symbol).as<Scalar>()->number;
  cx.scopes.set(cx.outermost_frame(), symbol, known(b, RType::Double, spare));
  return kept;
}

}  // namespace gk::front
