// Floating-point arithmetic. The .approx forms are as accurate as the host's library.
#include "float_modes.h"
#include "lanewise.h"

namespace ptxsim {
namespace {

// Single precision has one NaN; double precision keeps payloads, on which R's NA depends.
float canonical(float value) { return value != value ? bit_cast<float>(0x7FFFFFFF) : value; }
double canonical(double value) { return value; }

// clang-format off
template <class T> T add(T a, T b) { return canonical(a + b); }
template <class T> T subtract(T a, T b) { return canonical(a - b); }
template <class T> T multiply(T a, T b) { return canonical(a * b); }
template <class T> T divide(T a, T b) { return canonical(a / b); }
template <class T> T fused(T a, T b, T c) { return canonical(std::fma(a, b, c)); }
template <class T> T negate(T a) { return -a; }
template <class T> T absolute(T a) { return std::fabs(a); }
template <class T> T copy_sign(T sign, T magnitude) { return std::copysign(magnitude, sign); }
template <class T> T reciprocal(T a) { return canonical(1 / a); }
template <class T> T root(T a) { return canonical(std::sqrt(a)); }
template <class T> T reciprocal_root(T a) { return canonical(T(1 / std::sqrt(double{a}))); }
// clang-format on

float sine(float a) { return canonical(std::sin(a)); }
float cosine(float a) { return canonical(std::cos(a)); }
float log_2(float a) { return canonical(std::log2(a)); }
float exp_2(float a) { return canonical(std::exp2(a)); }
float hyperbolic_tangent(float a) { return canonical(std::tanh(a)); }

// div.approx multiplies by a reciprocal, which vanishes for the largest divisors.
float divide_roughly(float a, float b) {
  return canonical(std::fabs(b) > 0x1p126f ? a * std::copysign(0.f, b) : a / b);
}

// rcp.approx.ftz.f64 and rsqrt.approx.ftz.f64 read and write only the upper word.
template <double (*Function)(double)>
uint64_t on_upper_word(uint64_t bits) {
  constexpr uint64_t kUpper = ~low_bits(32);
  const double value = Function(flush_subnormal(from_bits<double>(bits & kUpper)));
  if (std::isnan(value) || std::isnan(from_bits<double>(bits))) return 0x7FFFFFFFull << 32;
  return to_bits(flush_subnormal(value)) & kUpper;
}

// A NaN loses to a number unless kKeepNan, and -0 is less than +0.
template <class T, bool kMax, bool kKeepNan>
T extremum(T a, T b) {
  if (std::isunordered(a, b)) {
    if (kKeepNan || (std::isnan(a) && std::isnan(b))) return canonical(a + b);
    return std::isnan(a) ? b : a;
  }
  if (a == b) return std::signbit(a) == kMax ? b : a;
  return (a < b) == kMax ? b : a;
}

enum class Rounding { kOptional, kRequired };

void emit_float(Decoder& d, Handler run, Type type, size_t inputs, Rounding rounding) {
  FloatModes modes(d);
  d.require(rounding == Rounding::kOptional || modes.has_rounding(), "missing rounding modifier");
  Instruction in = d.make(run, {d.result(0, type)});
  for (size_t index = 1; index <= inputs; ++index) in.rows[index] = modes.input(index, type);
  modes.emit(in, type);
}

template <class Choose>
void decode_plain(Decoder& d, size_t inputs, Choose choose,
                  Rounding rounding = Rounding::kOptional) {
  const Type type = d.take_type();
  emit_float(d, by_float(type, choose), type, inputs, rounding);
}

void decode_fma(Decoder& d) { decode_plain(d, 3, PTXSIM_LANEWISE(fused), Rounding::kRequired); }

void decode_approximate(Decoder& d, Handler run, size_t inputs) {
  d.require(d.take("f32"), "unsupported type");
  emit_float(d, run, {Type::kFloat, 4}, inputs, Rounding::kOptional);
}

template <float (*Function)(float)>
void decode_elementary(Decoder& d) {
  d.require(d.take("approx"), "missing .approx");
  decode_approximate(d, lanewise<Function>, 1);
}

void decode_div(Decoder& d) {
  if (d.take("approx")) return decode_approximate(d, lanewise<divide_roughly>, 2);
  if (d.take("full")) return decode_approximate(d, lanewise<divide<float>>, 2);
  decode_plain(d, 2, PTXSIM_LANEWISE(divide), Rounding::kRequired);
}

template <float (*Single)(float), double (*Double)(double)>
void decode_root_or_reciprocal(Decoder& d) {
  const bool approximate = d.take("approx");
  const Type type = d.take_type();
  d.require(type.kind == Type::kFloat, "unsupported type");
  const Handler run = type.is_f32()                  ? lanewise<Single>
                      : approximate && d.take("ftz") ? lanewise<on_upper_word<Double>>
                                                     : lanewise<Double>;
  emit_float(d, run, type, 1, approximate ? Rounding::kOptional : Rounding::kRequired);
}

template <bool kMax>
void decode_extremum(Decoder& d) {
  const bool keep_nan = d.take("NaN");
  decode_plain(d, 2, [keep_nan](auto sample) -> Handler {
    using T = decltype(sample);
    return keep_nan ? lanewise<extremum<T, kMax, true>> : lanewise<extremum<T, kMax, false>>;
  });
}

}  // namespace

Rules float_rules() {
  return {
      {"add", [](Decoder& d) { decode_plain(d, 2, PTXSIM_LANEWISE(add)); }},
      {"sub", [](Decoder& d) { decode_plain(d, 2, PTXSIM_LANEWISE(subtract)); }},
      {"mul", [](Decoder& d) { decode_plain(d, 2, PTXSIM_LANEWISE(multiply)); }},
      {"neg", [](Decoder& d) { decode_plain(d, 1, PTXSIM_LANEWISE(negate)); }},
      {"abs", [](Decoder& d) { decode_plain(d, 1, PTXSIM_LANEWISE(absolute)); }},
      {"copysign", [](Decoder& d) { decode_plain(d, 2, PTXSIM_LANEWISE(copy_sign)); }},
      {"fma", decode_fma},
      {"mad", decode_fma},
      {"div", decode_div},
      {"min", decode_extremum<false>},
      {"max", decode_extremum<true>},
      {"rcp", decode_root_or_reciprocal<reciprocal<float>, reciprocal<double>>},
      {"sqrt", decode_root_or_reciprocal<root<float>, root<double>>},
      {"rsqrt", decode_root_or_reciprocal<reciprocal_root<float>, reciprocal_root<double>>},
      {"sin", decode_elementary<sine>},
      {"cos", decode_elementary<cosine>},
      {"lg2", decode_elementary<log_2>},
      {"ex2", decode_elementary<exp_2>},
      {"tanh", decode_elementary<hyperbolic_tangent>},
  };
}

}  // namespace ptxsim
