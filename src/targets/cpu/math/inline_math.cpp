#include "targets/cpu/math/inline_math.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <cmath>
#include <limits>

#include "targets/cpu/math/coefficients.h"

namespace gk::cpu {
namespace {

using llvm::Value;

// What differs between doubles and floats.
struct Format {
  int fraction_bits;
  int bias;
  double exp_vanishes;   // exp() of anything less rounds to 0,
  double exp_overflows;  // and of this to infinity.
  double largest_angle;  // Up to here, three parts of pi/2 are enough.
  const Coefficients& coefficients;

  double least_normal() const { return std::ldexp(1, 1 - bias); }
  // From here to twice this, the reals are exactly the whole numbers.
  double first_whole() const { return std::ldexp(1, fraction_bits); }
};

const Format& format_of(Real x) {
  static const Format kDouble = {52, 1023, -745.25, 710, 0x1p40, kDoubleCoefficients};
  static const Format kFloat = {23, 127, -104, 89, 0x1p16, kFloatCoefficients};
  return x.is_double() ? kDouble : kFloat;
}

const Coefficients& coefficients_of(Real x) { return format_of(x).coefficients; }
double part(Terms terms, int index) { return terms.begin()[index]; }

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// An unevaluated sum, which has more digits than one real.
struct Sum {
  Real high;
  Real low;
};

// a * b + c and its rounding error, where c is zero or has the larger exponent.
Sum add_product(Real a, Operand b, Real c) {
  const Real high = fma(a, b, c);
  return {high, fma(a, b, c - high)};
}

// a + b and its rounding error, where a is a multiple of b's last place.
Sum add(Real a, Real b) {
  const Real high = a + b;
  return {high, (a - high) + b};
}

Sum multiply(Real a, Operand b) {
  const Real high = a * b;
  return {high, fma(a, b, -high)};
}

Real horner(Real x, Terms terms, int first, int step) {
  int i = first + (static_cast<int>(terms.size()) - 1 - first) / step * step;
  Real total = x.constant(part(terms, i));
  for (i -= step; i >= first; i -= step) total = fma(total, x, part(terms, i));
  return total;
}

// A long one runs as two chains, of the odd and the even terms, which halves its latency. The
// constant term is added last and alone, as only its sum's rounding matters.
Real polynomial(Real x, Terms terms) {
  if (terms.size() < 8) return horner(x, terms, 0, 1);
  const Real square = x * x;
  const Real even = horner(square, terms, 2, 2);
  return fma(fma(even, x, horner(square, terms, 1, 2)), x, part(terms, 0));
}

// These two keep a NaN.
Real at_most(Real x, double limit) { return select(x > limit, limit, x); }
Real at_least(Real x, double limit) { return select(x < limit, limit, x); }

Value* is_not_finite(Real x) { return x.builder().CreateNot(abs(x) < kInfinity); }

llvm::Constant* integer_like(Value* model, std::uint64_t number) {
  return llvm::ConstantInt::get(model->getType(), number);
}

// -x where the top bit of `bits` is set, and otherwise x.
Real flip_sign(Real x, Value* bits) {
  codegen::Builder& builder = x.builder();
  return x.from_bits(builder.CreateXor(x.bits(), builder.CreateAnd(bits, x.constant(-0.0).bits())));
}

// A whole number, as a real and as an integer whose low bits hold it plus an offset.
struct Whole {
  Real real;
  Value* bits;
};

// Adding a number so large that it has no fraction does the rounding.
Whole round_product(Real x, double factor, int offset) {
  const double shifter = 1.5 * format_of(x).first_whole() + offset;
  const Real shifted = fma(x, factor, shifter);
  return {shifted - shifter, shifted.bits()};
}

// x = k log(2) + r, with an r that is exact but lacks the second part of log(2).
struct ExpParts {
  Whole k;
  Real r;
};

// `x` is within the range of exp().
ExpParts split_for_exp(Real x, int k_offset) {
  const double ln2 = part(coefficients_of(x).ln2, 0);
  const Whole k = round_product(x, 1 / ln2, k_offset);
  return {k, fma(k.real, -ln2, x)};
}

// Adds what the parts' r lacks to `addend`.
Real correct(const ExpParts& parts, Operand addend) {
  return fma(parts.k.real, -part(coefficients_of(parts.r).ln2, 1), addend);
}

// exp(r) - 1 - r + addend.
Real exp_tail(Real r, Real addend) {
  const Real factor = polynomial(r, coefficients_of(r).exp);
  return fma(r * r, factor, addend);
}

// A table of 16 doubles fits two of AVX-512's registers, and one instruction reads it.
using Table = std::array<double, 16>;
constexpr int kDoublesInAvx512 = 8;

bool has_tables(const Machine& machine, Real x) {
  return machine.isa == Isa::Avx512 && x.is_double();
}

// The entry for the low four bits of each integer.
Real look_up(const Table& table, Real model, Value* index) {
  codegen::Builder& builder = model.builder();
  const auto half = [&](int k) {
    return llvm::ConstantDataVector::get(
        builder.getContext(), llvm::ArrayRef(table).slice(k * table.size() / 2, table.size() / 2));
  };
  return in_pieces({model.from_bits(index)}, kDoublesInAvx512, [&](llvm::ArrayRef<Value*> pieces) {
    return builder.CreateIntrinsic(pieces[0]->getType(),
                                   llvm::Intrinsic::x86_avx512_vpermi2var_pd_512,
                                   {half(0), model.with(pieces[0]).bits(), half(1)});
  });
}

// Holds the 64 bits of x86's long double.
struct SplitTable {
  Table high;
  Table low;

  void set(std::size_t k, long double value, double leading) {
    high[k] = leading;
    low[k] = static_cast<double>(value - leading);
  }
};

// p 2^floor(k), by AVX-512.
Real scale(Real p, Real k) {
  constexpr int kCurrentRounding = 4;
  codegen::Builder& builder = p.builder();
  const int lanes = 512 / p.width();
  const auto scalef = p.is_double() ? llvm::Intrinsic::x86_avx512_mask_scalef_pd_512
                                    : llvm::Intrinsic::x86_avx512_mask_scalef_ps_512;
  Value* every_lane = llvm::Constant::getAllOnesValue(builder.getIntNTy(lanes));
  return in_pieces({p, k}, lanes, [&](llvm::ArrayRef<Value*> pieces) {
    return builder.CreateIntrinsic(
        pieces[0]->getType(), scalef,
        {pieces[0], pieces[1], pieces[0], every_lane, builder.getInt32(kCurrentRounding)});
  });
}

Real within_exp_range(Real x) {
  return at_least(at_most(x, format_of(x).exp_overflows), format_of(x).exp_vanishes);
}

// Many processors are slow to underflow, but none to multiply a zero.
Real unless_exp_vanishes(Real x, Real p) { return select(x < format_of(x).exp_vanishes, 0.0, p); }

// exp(x) = 2^k exp(r), where k is a multiple of 1/16.
Real exp_by_table(Real x) {
  SplitTable powers{};
  for (std::size_t k = 0; k < powers.high.size(); ++k) {
    const long double power = std::exp2(static_cast<long double>(k) / 16);
    powers.set(k, power, static_cast<double>(power));
  }
  constexpr double kShifter = 0x1.8p48;
  const Terms ln2 = coefficients_of(x).ln2;
  const Real bounded = within_exp_range(x);
  const Real shifted = fma(bounded, 1 / part(ln2, 0), kShifter);
  const Real k = shifted - kShifter;
  const Real r = fma(k, -part(ln2, 1), fma(k, -part(ln2, 0), bounded));
  const Real excess = fma(r * r, polynomial(r, coefficients_of(x).exp_near), r);
  const Real power = look_up(powers.high, x, shifted.bits());
  const Real p = power + fma(power, excess, look_up(powers.low, x, shifted.bits()));
  return scale(unless_exp_vanishes(x, p), k);
}

// exp(x), given a function from the parts of x to the exponential of their r. Every argument takes
// the same path, since in a density most may underflow.
template <class ExpOfRemainder>
Real exp_with(const Machine& machine, Real x, ExpOfRemainder&& exp_of_remainder) {
  codegen::Builder& builder = x.builder();
  const Format& format = format_of(x);
  const ExpParts parts = split_for_exp(within_exp_range(x), 2 * format.bias);
  const Real p = unless_exp_vanishes(x, exp_of_remainder(parts));
  if (machine.isa == Isa::Avx512 && x.lanes() * x.width() >= 512) return scale(p, parts.k.real);
  // 2^k may be out of range, but its two halves are not. Only the second product rounds, so the
  // bits are the same as above.
  Value* half = builder.CreateShl(builder.CreateLShr(parts.k.bits, 1), format.fraction_bits);
  Value* rest = builder.CreateSub(builder.CreateShl(parts.k.bits, format.fraction_bits), half);
  return p * x.from_bits(half) * x.from_bits(rest);
}

Attempt exp(const Machine& machine, Real x) {
  if (has_tables(machine, x)) return {exp_by_table(x)};
  return {exp_with(machine, x, [](const ExpParts& parts) {
    const Real r = correct(parts, parts.r);
    return exp_tail(r, r) + 1.0;
  })};
}

// (2^k - 1) + 2^k r + 2^k (exp(r) - 1 - r), where the first two may nearly cancel.
Attempt expm1(Real x) {
  const Format& format = format_of(x);
  const double rounds_to_minus_one = -format.fraction_bits;
  const ExpParts parts = split_for_exp(at_least(x, rounds_to_minus_one), format.bias);
  const Real power = x.from_bits(x.builder().CreateShl(parts.k.bits, format.fraction_bits));
  const Real correction = correct(parts, 0.0);
  const Real tail = exp_tail(parts.r + correction, correction);
  const Sum lead = add_product(power, parts.r, power - 1.0);
  const Real result = lead.high + fma(power, tail, lead.low);
  // 2^k overflows a little before the result does.
  return {select(x == 0.0, x, result), x > format.exp_overflows - 1};
}

// x = 2^k (1 + f), with 1 + f from some least value to twice that.
struct LogParts {
  Real k;
  Real f;
  Real one_plus_f;
  Value* place;    // How far along that range it is, as the bits of a fraction.
  Value* unusual;  // x is not positive, normal and finite.
};

LogParts split_for_log(Real x, double from = std::sqrt(0.5)) {
  codegen::Builder& builder = x.builder();
  const Format& format = format_of(x);
  const auto bits_of = [&](double number) { return x.constant(number).bits(); };
  Value* bits = x.bits();
  // This carries into the exponent just when the significand has reached twice the least.
  Value* root = bits_of(from);
  Value* shifted = builder.CreateAdd(bits, builder.CreateSub(bits_of(1), root));
  Value* fraction = builder.CreateAnd(shifted, (std::uint64_t{1} << format.fraction_bits) - 1);
  Value* exponent = builder.CreateLShr(shifted, format.fraction_bits);
  // AVX2 has no conversion from 64-bit integers.
  const Real k = x.from_bits(builder.CreateOr(exponent, bits_of(format.first_whole()))) -
                 (format.first_whole() + format.bias);
  const Real significand = x.from_bits(builder.CreateAdd(fraction, root));
  Value* least = bits_of(format.least_normal());
  Value* span = builder.CreateSub(bits_of(kInfinity), least);
  return {k, significand - 1.0, significand, fraction,
          builder.CreateICmpUGE(builder.CreateSub(bits, least), span)};
}

// k log(2) + x, where |x| < 1/2.
Sum add_ln2_times(Real k, Real x) {
  const Terms ln2 = coefficients_of(x).ln2;
  const Real high = fma(k, part(ln2, 0), x);
  return {high, fma(k, part(ln2, 1), fma(k, part(ln2, 0), -high) + x)};
}

// log(1 + f) - f + addend.
Real log_tail(Real f, Real addend, Terms Coefficients::* terms = &Coefficients::log) {
  const Real factor = fma(polynomial(f, coefficients_of(f).*terms), f, -0.5);
  return fma(f * f, factor, addend);
}

// log(x) = k log(2) - log(c) + log(1 + r), where c is near the inverse of 1 + f. It has so few bits
// that r is exact.
Attempt log_by_table(Real x) {
  constexpr double kLeast = 45.0 / 64;  // Puts 1 well inside a sixteenth of the range.
  constexpr Table kInverses = {22.0 / 16, 21.0 / 16, 20.0 / 16, 20.0 / 16, 19.0 / 16, 18.0 / 16,
                               18.0 / 16, 17.0 / 16, 17.0 / 16, 1,         30.0 / 32, 28.0 / 32,
                               27.0 / 32, 26.0 / 32, 24.0 / 32, 23.0 / 32};
  // With no bits below 2^-42, the leading parts' sum is exact.
  const auto leading = [](long double value) {
    return static_cast<double>(std::round(value * 0x1p42) * 0x1p-42);
  };
  SplitTable logs{};
  for (std::size_t k = 0; k < kInverses.size(); ++k) {
    const long double value = 0 - std::log(static_cast<long double>(kInverses[k]));
    logs.set(k, value, leading(value));
  }
  const Terms ln2 = coefficients_of(x).ln2;
  const double ln2_high = leading(part(ln2, 0));
  const double ln2_low = part(ln2, 0) - ln2_high + part(ln2, 1);

  const LogParts parts = split_for_log(x, kLeast);
  Value* index = x.builder().CreateLShr(parts.place, format_of(x).fraction_bits - 4);
  const Real r = fma(parts.one_plus_f, look_up(kInverses, x, index), -1.0);
  const Sum lead = add(fma(parts.k, ln2_high, look_up(logs.high, x, index)), r);
  const Real low = fma(parts.k, ln2_low, look_up(logs.low, x, index)) + lead.low;
  return {lead.high + log_tail(r, low, &Coefficients::log_near), parts.unusual};
}

Attempt log(const Machine& machine, Real x) {
  if (has_tables(machine, x)) return log_by_table(x);
  const LogParts parts = split_for_log(x);
  const Sum lead = add_ln2_times(parts.k, parts.f);
  return {lead.high + log_tail(parts.f, lead.low), parts.unusual};
}

Attempt log1p(Real x) {
  const Real sum = x + 1.0;
  const LogParts parts = split_for_log(sum);
  // Near 0, x itself is f. Elsewhere, what the sum lost comes back through log's derivative.
  Value* near_zero = parts.k == 0.0;
  const Real f = select(near_zero, x, parts.f);
  const Real lost = select(near_zero, 0.0, (x - (sum - 1.0)) / sum);
  const Sum lead = add_ln2_times(parts.k, f);
  return {select(x == 0.0, x, lead.high + log_tail(f, lead.low + lost)), parts.unusual};
}

// The logarithm with 11 bits to spare, as pow() may magnify its error 745 times. It uses
// log(1 + f) = 2 atanh(s), where s = f / (2 + f), as only two terms of that need the extra bits.
Sum precise_log(const LogParts& parts) {
  const Real f = parts.f;
  const Coefficients& coefficients = coefficients_of(f);
  const Real inverse = f.constant(1) / (f + 2.0);
  const Real s = f * inverse;
  const Real s_low = fma(-s, f, fma(s, -2.0, f)) * inverse;
  const Sum square = multiply(s, s);
  const Real z = square.high;
  const Sum cube = multiply(z, s);
  const Sum series = add_product(cube.high, part(coefficients.two_thirds, 0), s + s);

  Real low = fma(fma(square.low, s, cube.low), part(coefficients.two_thirds, 0), series.low);
  low = fma(fma(s_low, fma(z, z, z), s_low), 2.0, low);
  const Real rest = fma(polynomial(z, coefficients.atanh), z, part(coefficients.two_thirds, 1));
  const Sum lead = add_ln2_times(parts.k, series.high);
  return add(lead.high, fma(cube.high, rest, lead.low + low));
}

// Before its last rounding the result is within half an ulp, so one that is a real comes out exact.
Attempt pow(const Machine& machine, Real x, Real y) {
  codegen::Builder& builder = x.builder();
  const LogParts base = split_for_log(abs(x));
  const Sum logarithm = precise_log(base);
  const Sum product = multiply(logarithm.high, y);
  // Far out of range, the low part is neither small nor needed.
  const Real low = select(abs(product.high) > -format_of(x).exp_vanishes, 0.0,
                          fma(logarithm.low, y, product.low));
  const Real magnitude = exp_with(machine, product.high, [&](const ExpParts& parts) {
    const Real correction = correct(parts, low);
    const Sum lead = add(x.constant(1), parts.r);
    return lead.high + exp_tail(parts.r + correction, lead.low + correction);
  });

  const auto is_fractional = [&](Real value) { return builder.CreateNot(trunc(value) == value); };
  const Real result = select(is_fractional(y * 0.5), copysign(magnitude, x), magnitude);
  Value* undefined = builder.CreateAnd(x < 0.0, is_fractional(y));
  return {result, builder.CreateOr({base.unusual, undefined, is_not_finite(y)})};
}

// sin(|x| + quarter_turns pi/2). LLVM shares nearly all of it between a sine and a cosine.
Attempt turned_sine(Real x, int quarter_turns) {
  codegen::Builder& builder = x.builder();
  const Coefficients& coefficients = coefficients_of(x);
  const Terms half_pi = coefficients.half_pi;
  const Real angle = abs(x);
  const Whole n = round_product(angle, 1 / part(half_pi, 0), 0);
  const Sum second = multiply(n.real, -part(half_pi, 1));
  const Sum remainder = add(fma(n.real, -part(half_pi, 0), angle), second.high);
  const Real r = remainder.high;
  const Real r_low = fma(n.real, -part(half_pi, 2), remainder.low + second.low);

  const Real z = r * r;
  const Sum parabola = add_product(r * -0.5, r, x.constant(1));
  const Real sine_factor = polynomial(z, coefficients.sin);
  const Real sine = r + fma(r * z, sine_factor, r_low * parabola.high);
  const Real cosine_factor = polynomial(z, coefficients.cos);
  const Real cosine = parabola.high + fma(z * z, cosine_factor, fma(-r, r_low, parabola.low));

  Value* quadrant = builder.CreateAdd(n.bits, integer_like(n.bits, quarter_turns));
  const Real value = select(builder.CreateIsNotNull(builder.CreateAnd(quadrant, 1)), cosine, sine);
  return {flip_sign(value, builder.CreateShl(quadrant, x.width() - 2)),
          angle > format_of(x).largest_angle};
}

Attempt sin(Real x) {
  const Attempt of_magnitude = turned_sine(x, 0);
  return {flip_sign(of_magnitude.result, x.bits()), of_magnitude.unusual};
}

// While the quotient is small enough to be exact or one too large, every step here is exact.
Attempt fmod(Real x, Real y) {
  codegen::Builder& builder = x.builder();
  const Real dividend = abs(x);
  const Real divisor = abs(y);
  const Real quotient = trunc(dividend / divisor);
  const Real rest = fma(-quotient, divisor, dividend);
  Value* too_large = builder.CreateNot(quotient < format_of(x).first_whole());
  return {copysign(select(rest < 0.0, rest + divisor, rest), x),
          builder.CreateOr(too_large, is_not_finite(y))};
}

}  // namespace

std::optional<Attempt> inline_math(const Machine& machine, ir::MathFunction function,
                                   llvm::ArrayRef<Real> arguments) {
  if (!machine.has_fma()) return std::nullopt;
  const Real x = arguments.front();
  switch (function) {
    case ir::MathFunction::Exp:
      return exp(machine, x);
    case ir::MathFunction::Expm1:
      return expm1(x);
    case ir::MathFunction::Log:
      return log(machine, x);
    case ir::MathFunction::Log1p:
      return log1p(x);
    case ir::MathFunction::Sin:
      return sin(x);
    case ir::MathFunction::Cos:
      return turned_sine(x, 1);
    case ir::MathFunction::Pow:
      return pow(machine, x, arguments[1]);
    case ir::MathFunction::Fmod:
      return fmod(x, arguments[1]);
    default:
      return std::nullopt;
  }
}

}  // namespace gk::cpu
