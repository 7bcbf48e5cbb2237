#include "front/eval/philox.h"

#include "front/eval/lowering.h"

namespace gk::front {
namespace {

using ir::Op;
using ir::Type;

// Each word is the low half of an i64. The high half is not cleared, since a Philox round reads
// only the low one.
using Words = std::array<ir::Value, 4>;

class Philox {
 public:
  explicit Philox(ir::Builder& b) : b_(b) {}

  ir::Value shift(Op op, ir::Value x, int bits) const {
    return b_.apply(op, {x, b_.like(x, bits)});
  }
  ir::Value high(ir::Value x) const { return shift(Op::ShiftRight, x, 32); }
  ir::Value low(ir::Value x, int bits = 32) const {
    return b_.and_(x, b_.like(x, (std::int64_t{1} << bits) - 1));
  }
  ir::Value times(ir::Value x, std::int64_t factor) const {
    return b_.apply(Op::MulLow, {x, b_.like(x, factor)});
  }
  ir::Value mix(ir::Value x, ir::Value y) const { return b_.apply(Op::Xor, {x, y}); }

  Words block(Words x, std::array<ir::Value, 2> key) const {
    constexpr std::array<std::int64_t, 2> kKeySteps = {0x9e3779b9, 0xbb67ae85};
    for (int round = 0; round < 10; ++round) {
      const ir::Value first = times(x[0], 0xd2511f53);
      const ir::Value second = times(x[2], 0xcd9e8d57);
      const auto round_key = [&](int k) {
        return b_.add(low(key[k]), b_.like(key[k], round * kKeySteps[k]));
      };
      x = {mix(mix(high(second), x[1]), round_key(0)), second,
           mix(mix(high(first), x[3]), round_key(1)), first};
    }
    return x;
  }

  // The top 53 of the 64 bits, as a fraction. 0 becomes half a step, so that it is never drawn.
  ir::Value uniform(ir::Value upper, ir::Value lower) const {
    const ir::Value bits =
        shift(Op::ShiftRight, b_.or_(shift(Op::ShiftLeft, upper, 32), low(lower)), 11);
    ir::Function& f = b_.function();
    return b_.mul(b_.apply(Op::Max, {b_.convert(bits, Type::Double), f.real(Type::Double, 0.5)}),
                  f.real(Type::Double, 0x1p-53));
  }

 private:
  ir::Builder& b_;
};

// A block gives two draws. Its counter is 44 bits of half the thread's count of draws, then 20, 36
// and 28 bits of its place along z, x and y. What is left of a place in a grid larger than that
// goes into the key.
Words thread_words(Lowering& cx, ir::Value count) {
  ir::Builder& b = cx.b;
  const Philox p(b);
  const ir::Value x = global_offset(cx.b, 0);
  const ir::Value y = global_offset(cx.b, 1);
  const ir::Value z = global_offset(cx.b, 2);
  const ir::Value when = b.or_(p.shift(Op::ShiftRight, count, 1), p.shift(Op::ShiftLeft, z, 44));
  const ir::Value where = b.or_(p.low(x, 36), p.shift(Op::ShiftLeft, y, 36));
  const ir::Value beyond = b.or_(b.or_(p.shift(Op::ShiftRight, x, 36),
                                       p.shift(Op::ShiftLeft, p.shift(Op::ShiftRight, y, 28), 8)),
                                 p.shift(Op::ShiftLeft, p.shift(Op::ShiftRight, z, 20), 32));
  const ir::Value key = p.mix(cx.inputs.seed(), beyond);
  return p.block({when, p.high(when), where, p.high(where)}, {key, p.high(key)});
}

// The block for code inside `depth` nested loops whose iterations each have a random stream.
Words words_at(Lowering& cx, std::size_t depth, ir::Value count) {
  if (depth == 0) return thread_words(cx, count);
  const Philox p(cx.b);
  const ir::Value key = stream_key(cx, depth);
  const ir::Value position = cx.random.streams()[depth - 1].position;
  const ir::Value when = p.shift(Op::ShiftRight, count, 1);
  return p.block({when, p.high(when), position, p.high(position)}, {key, p.high(key)});
}

}  // namespace

ir::Value stream_key(Lowering& cx, std::size_t depth) {
  RandomStream& stream = cx.random.streams()[depth - 1];
  if (stream.key) return stream.key;
  const Scoped before_loop(cx.b,
                           ir::Builder(cx.f, *stream.region, std::prev(stream.region->end())));
  const Philox p(cx.b);
  const Words outer = words_at(cx, depth - 1, stream.draw);
  return stream.key = cx.b.or_(p.shift(Op::ShiftLeft, outer[0], 32), p.low(outer[1]));
}

std::array<ir::Value, 2> draw_block(Lowering& cx, ir::Value count) {
  const Philox p(cx.b);
  const Words words = words_at(cx, cx.random.streams().size(), count);
  return {p.uniform(words[0], words[1]), p.uniform(words[2], words[3])};
}

}  // namespace gk::front
