// Functions of a, b and c, each computed on the device and on the host. The includer defines:
//   SAME(name, Result, Input, expression)          the same C++ on both sides
//   ASM(name, Result, Input, ptx, host)            %0 is the result, and %1, %2, %3 the inputs
//   NEAR(name, Type, ulps, ptx, host)              likewise, for an approximation
//   LIB(name, double_ulps, float_ulps, inputs...)  libdevice against the host's long double
// clang-format off

#define INTEGER_CASES(T)                                                       \
  SAME(add_##T, T, T, u64(a) + u64(b) - u64(c))                                \
  SAME(mad_##T, T, T, u64(a) * u64(b) + u64(c))                                \
  SAME(div_##T, T, T, b == 0 || b == T(-1) ? 0 : a / b)                        \
  SAME(rem_##T, T, T, b == 0 || b == T(-1) ? 0 : a % b)                        \
  SAME(div7_##T, T, T, a / 7 + b % 10)                                         \
  SAME(logic_##T, T, T, (a & b) ^ (~a | c))                                    \
  SAME(shift_##T, T, T, (u64(a) << (b & 7)) ^ (a >> (c & (8 * sizeof a - 1)))) \
  SAME(clamp_##T, T, T, (a < b ? a : b) > c ? (a < b ? a : b) : c)             \
  SAME(compare_##T, u32, T, (a < b) + 2 * (a <= c) + 4 * (b == c) + 8 * (a != b && b >= c) + 16 * ((a > c) != (b > c))) \
  SAME(widen_##T, s64, T, a)                                                   \
  SAME(narrow_##T, T, u64, a)                                                  \
  SAME(to_f32_##T, f32, T, a)                                                  \
  SAME(to_f64_##T, f64, T, a)
INTEGER_CASES(s8) INTEGER_CASES(u8) INTEGER_CASES(s16) INTEGER_CASES(u16)
INTEGER_CASES(s32) INTEGER_CASES(u32) INTEGER_CASES(s64) INTEGER_CASES(u64)

SAME(wide_signed, s64, s32, s64(a) * b + c)
SAME(wide_unsigned, u64, u32, u64(a) * b + c)
SAME(wide_short, s32, s16, a * b)
SAME(high_signed, s64, s64, __int128(a) * b >> 64)
SAME(add_128, u64, u64, fold(join(a, b) + join(b, c)))
SAME(sub_128, u64, u64, fold(join(a, b) - join(b, c)))
SAME(mul_128, u64, u64, fold(join(a, b) * join(b, c)))
SAME(rotate_32, u32, u32, a << (b & 31) | a >> (-b & 31))
SAME(rotate_64, u64, u64, a << (b & 63) | a >> (-b & 63))
SAME(loop, u32, u32, collatz_steps(a))
SAME(jump, u32, u32, dense_switch(c, a, b))
SAME(local_array, s32, u32, sort_locally(a))
SAME(struct_call, f64, s32, call_with_struct(a, b, c))
SAME(recursion, u32, u32, recurse(a % 8, b))
SAME(indirect_call, u32, u32, function_table[a & 1](b))
SAME(tables, f64, u32, global_table[a & 1][b % 3] + *pointer_table[c & 1] * constant_table[a % 5])

ASM(mul_hi_s32, s32, s32, "mul.hi.s32 %0, %1, %2;", s64(a) * b >> 32)
ASM(mul_hi_u16, u16, u16, "mul.hi.u16 %0, %1, %2;", u32(a) * b >> 16)
ASM(mad_hi_u64, u64, u64, "mad.hi.u64 %0, %1, %2, %3;", (u128(a) * b >> 64) + c)
ASM(mul24, s32, s32, "mul24.lo.s32 %0, %1, %2;", signed_field(a, 0, 24) * signed_field(b, 0, 24))
ASM(mad24, u32, u32, "mad24.hi.u32 %0, %1, %2, %3;", (u64(a & 0xFFFFFF) * (b & 0xFFFFFF) >> 16) + c)
ASM(add_sat, s32, s32, "add.sat.s32 %0, %1, %2;", saturated<s32>(s64(a) + b))
ASM(sub_sat, s32, s32, "sub.sat.s32 %0, %1, %2;", saturated<s32>(s64(a) - b))
ASM(abs_s32, s32, s32, "abs.s32 %0, %1;", std::abs(s64(a)))
ASM(neg_s16, s16, s16, "neg.s16 %0, %1;", -a)
ASM(sad, s32, s32, "sad.s32 %0, %1, %2, %3;", std::abs(s64(a) - b) + c)
ASM(div_never_traps, s32, s32, "div.s32 %0, %1, %2;", b ? s64(a) / b : -1)
ASM(carry, u32, u32, "{.reg .u32 t; add.cc.u32 t, %1, %2; addc.cc.u32 t, t, %3; addc.u32 %0, 0, 0;}", (u64(a + b) + c + ((u64(a) + b) >> 32)) >> 32)
ASM(borrow, u32, u32, "{.reg .u32 t; sub.cc.u32 t, %1, %2; subc.u32 %0, %3, 0;}", c - (a < b))
ASM(mad_carry, u32, u32, "{.reg .u32 t; mad.lo.cc.u32 t, %1, %2, %3; madc.hi.u32 %0, %1, %2, 0;}", (u64(a) * b + c) >> 32)
ASM(shl_far, u32, u32, "shl.b32 %0, %1, %2;", b < 32 ? a << b : 0)
ASM(shr_far, s32, s32, "shr.s32 %0, %1, %2;", a >> std::min<u32>(b, 31))
ASM(shf_l, u32, u32, "shf.l.clamp.b32 %0, %1, %2, %3;", c >= 32 ? a : c ? b << c | a >> (32 - c) : b)
ASM(shf_r, u32, u32, "shf.r.wrap.b32 %0, %1, %2, %3;", c % 32 ? a >> c % 32 | b << (32 - c % 32) : a)
ASM(popc, u32, u64, "popc.b64 %0, %1;", std::bitset<64>(a).count())
ASM(clz_32, u32, u32, "clz.b32 %0, %1;", 31 - top_bit(a))
ASM(clz_64, u32, u64, "clz.b64 %0, %1;", 63 - top_bit(a))
ASM(bfind, u32, s32, "bfind.s32 %0, %1;", top_bit(a < 0 ? ~a : a))
ASM(bfind_shift, u32, u64, "bfind.shiftamt.u64 %0, %1;", a ? 63 - top_bit(a) : -1)
ASM(brev, u32, u32, "brev.b32 %0, %1;", from_each_bit([&](u32 i) { return bit(a, 31 - i); }))
ASM(bfe_u32, u32, u32, "bfe.u32 %0, %1, %2, %3;", from_each_bit([&](u32 i) { return i < u8(c) && bit(a, u8(b) + i); }))
ASM(bfe_s32, s32, s32, "bfe.s32 %0, %1, %2, %3;", signed_field(a, u8(b), u8(c)))
ASM(bmsk, u32, u32, "bmsk.clamp.b32 %0, %1, %2;", from_each_bit([&](u32 i) { return i >= a && i - a < b; }))
ASM(bfi, u32, u32, "bfi.b32 %0, %1, %2, %3, 9;", from_each_bit([&](u32 i) { return i - u8(c) < 9 ? bit(a, i - u8(c)) : bit(b, i); }))
ASM(prmt, u32, u32, "prmt.b32 %0, %1, %2, %3;", from_each_bit([&](u32 i) { const u32 s = c >> i / 8 * 4; return bit(s & 4 ? b : a, s % 4 * 8 + (s & 8 ? 7 : i % 8)); }))
ASM(lop3, u32, u32, "lop3.b32 %0, %1, %2, %3, 0x1A;", ((a & b) | c) ^ a)
ASM(cnot, u32, u32, "cnot.b32 %0, %1;", !a)
ASM(pack, u64, u64, "{.reg .b16 w, x, y, z; mov.b64 {w, x, y, z}, %1; mov.b64 %0, {z, w, x, y};}", a << 16 | a >> 48)
ASM(slct, s32, s32, "slct.s32.s32 %0, %1, %2, %3;", c >= 0 ? a : b)
ASM(setp_pair, u32, s32, "{.reg .pred p, q, r; setp.gt.s32 r, %3, 0; setp.lt.and.s32 p|q, %1, %2, !r; selp.u32 %0, 1, 0, p; @q mov.u32 %0, 2;}", c > 0 ? 0 : a < b ? 1 : 2)
ASM(branch_table, u32, u32, "{.reg .u32 t; rem.u32 t, %1, 3; ts: .branchtargets L0, L1, L2; brx.idx t, ts; L2: add.u32 t, t, 10; L0: add.u32 t, t, 100; L1: mov.u32 %0, t;}", a % 3 == 0 ? 100 : a % 3 == 1 ? 1 : 112)
ASM(cvt_sat_s8, s32, s32, "cvt.sat.s8.s32 %0, %1;", saturated<s8>(a))
ASM(cvt_sat_u32, u32, s64, "cvt.sat.u32.s64 %0, %1;", saturated<u32>(a))
ASM(cvt_sat_s64, s64, u64, "cvt.sat.s64.u64 %0, %1;", saturated<s64>(a))

#define SETP(T, test, host) \
  ASM(setp_##test##_##T, u32, T, "{.reg .pred p; setp." #test "." #T " p, %1, %2; selp.u32 %0, 1, 0, p;}", host)
#define TESTP(T, test, host) \
  ASM(testp_##test##_##T, u32, T, "{.reg .pred p; testp." #test "." #T " p, %1; selp.u32 %0, 1, 0, p;}", host)
#define TO_INTEGER(T, I, mode, whole) \
  ASM(cvt_##mode##_##I##_##T, I, T, "cvt." #mode "i." #I "." #T " %0, %1;", to_integer<I>(whole(a)))
#define ROUNDED_CASES(T, mode, fe, whole)                                                          \
  ASM(add_##mode##_##T, T, T, "add." #mode "." #T " %0, %1, %2;", ROUNDED(T, fe, a + b))           \
  ASM(mul_##mode##_##T, T, T, "mul." #mode "." #T " %0, %1, %2;", ROUNDED(T, fe, a * b))           \
  ASM(div_##mode##_##T, T, T, "div." #mode "." #T " %0, %1, %2;", ROUNDED(T, fe, a / b))           \
  ASM(rcp_##mode##_##T, T, T, "rcp." #mode "." #T " %0, %1;", ROUNDED(T, fe, 1 / a))               \
  ASM(sqrt_##mode##_##T, T, T, "sqrt." #mode "." #T " %0, %1;", ROUNDED(T, fe, std::sqrt(a)))      \
  ASM(fma_##mode##_##T, T, T, "fma." #mode "." #T " %0, %1, %2, %3;", ROUNDED(T, fe, std::fma(a, b, c))) \
  ASM(cvt_##mode##_##T##_s64, T, s64, "cvt." #mode "." #T ".s64 %0, %1;", ROUNDED(T, fe, (long double)a)) \
  ASM(cvt_##mode##_##T##_u64, T, u64, "cvt." #mode "." #T ".u64 %0, %1;", ROUNDED(T, fe, (long double)a)) \
  ASM(cvt_##mode##_##T##_##T, T, T, "cvt." #mode "i." #T "." #T " %0, %1;", whole(a))              \
  TO_INTEGER(T, s32, mode, whole) TO_INTEGER(T, u64, mode, whole)
#define FLOAT_CASES(T)                                                                     \
  SAME(arithmetic_##T, T, T, (a - b) * c + -a / T(0.1))                                    \
  SAME(branches_##T, T, T, a < b ? a : !(a >= c) ? b : c)                                  \
  ASM(abs_##T, T, T, "abs." #T " %0, %1;", std::fabs(a))                                   \
  ASM(copysign_##T, T, T, "copysign." #T " %0, %1, %2;", std::copysign(b, a))              \
  ASM(min_##T, T, T, "min." #T " %0, %1, %2;", a == 0 && b == 0 ? -(-a - b) : a != a || b < a ? b : a) \
  ASM(max_##T, T, T, "max." #T " %0, %1, %2;", a == 0 && b == 0 ? a + b : a != a || b > a ? b : a) \
  SETP(T, eq, a == b) SETP(T, ne, a != b && !std::isunordered(a, b))                       \
  SETP(T, lt, a < b) SETP(T, le, a <= b) SETP(T, gt, a > b) SETP(T, ge, a >= b)            \
  SETP(T, equ, a == b || std::isunordered(a, b)) SETP(T, neu, a != b)                      \
  SETP(T, ltu, a < b || std::isunordered(a, b)) SETP(T, leu, a <= b || std::isunordered(a, b)) \
  SETP(T, gtu, a > b || std::isunordered(a, b)) SETP(T, geu, a >= b || std::isunordered(a, b)) \
  SETP(T, num, !std::isunordered(a, b)) SETP(T, nan, std::isunordered(a, b))               \
  TESTP(T, finite, std::isfinite(a)) TESTP(T, infinite, std::isinf(a))                     \
  TESTP(T, number, !std::isnan(a)) TESTP(T, notanumber, std::isnan(a))                     \
  TESTP(T, normal, std::isnormal(a) || a == 0)                                             \
  TESTP(T, subnormal, std::isfinite(a) && !std::isnormal(a) && a != 0)                     \
  TO_INTEGER(T, s16, rz, std::trunc) TO_INTEGER(T, u32, rz, std::trunc)                    \
  TO_INTEGER(T, s64, rz, std::trunc)                                                       \
  ROUNDED_CASES(T, rn, FE_TONEAREST, std::rint) ROUNDED_CASES(T, rz, FE_TOWARDZERO, std::trunc) \
  ROUNDED_CASES(T, rm, FE_DOWNWARD, std::floor) ROUNDED_CASES(T, rp, FE_UPWARD, std::ceil)
FLOAT_CASES(f32) FLOAT_CASES(f64)

SAME(widen_float, f64, f32, a)
SAME(narrow_float, f32, f64, a)
ASM(narrow_down, f32, f64, "cvt.rm.f32.f64 %0, %1;", ROUNDED(f32, FE_DOWNWARD, a))
ASM(cvt_sat_f32, f32, f32, "cvt.sat.f32.f32 %0, %1;", a > 0 ? std::min(a, 1.f) : 0)
ASM(mul_ftz, f32, f32, "mul.rn.ftz.f32 %0, %1, %2;", flushed(flushed(a) * flushed(b)))
ASM(set_ftz, f32, f32, "set.lt.ftz.f32.f32 %0, %1, %2;", flushed(a) < flushed(b))
ASM(min_nan, f32, f32, "min.NaN.f32 %0, %1, 1.0;", a > 1 ? 1 : a)
ASM(na_payload, u64, u32, "{.reg .f64 t; cvt.rn.f64.u32 t, %1; add.rn.f64 t, t, 0d7FF80000000007A2; mov.b64 %0, t;}", 0x7FF80000000007A2)
ASM(one_float_nan, u32, u32, "{.reg .f32 t; cvt.rn.f32.u32 t, %1; add.rn.f32 t, t, 0fFFC007A2; mov.b32 %0, t;}", 0x7FFFFFFF)
NEAR(ex2, f32, 2, "ex2.approx.f32 %0, %1;", exp2l(a))
NEAR(lg2, f32, 2, "lg2.approx.f32 %0, %1;", log2l(a))
NEAR(sin_approx, f32, 2, "sin.approx.f32 %0, %1;", sinl(a))
NEAR(cos_approx, f32, 2, "cos.approx.f32 %0, %1;", cosl(a))
NEAR(tanh_approx, f32, 2, "tanh.approx.f32 %0, %1;", tanhl(a))
NEAR(rsqrt, f64, 2, "rsqrt.approx.f64 %0, %1;", 1 / sqrtl(a))
NEAR(div_full, f32, 2, "div.full.f32 %0, %1, %2;", a / b)

// These bounds allow for libdevice's own error. A wrongly simulated instruction costs far more.
#define LIB1(...) LIB(__VA_ARGS__, a)
#define LIB2(...) LIB(__VA_ARGS__, a, b)
LIB1(exp, 2, 3) LIB1(exp2, 2, 3) LIB1(exp10, 2, 3) LIB1(expm1, 2, 2)
LIB1(log, 2, 2) LIB1(log2, 2, 2) LIB1(log10, 2, 3) LIB1(log1p, 2, 2)
LIB1(sin, 3, 3) LIB1(cos, 3, 3) LIB1(tan, 3, 5) LIB1(asin, 3, 3) LIB1(acos, 3, 3) LIB1(atan, 3, 3)
LIB1(sinh, 3, 4) LIB1(cosh, 2, 3) LIB1(tanh, 2, 3) LIB1(asinh, 4, 4) LIB1(acosh, 4, 5) LIB1(atanh, 3, 4)
LIB1(erf, 3, 3) LIB1(erfc, 6, 5) LIB1(tgamma, 11, 6)
LIB1(cbrt, 2, 2) LIB1(round, 0, 0) LIB1(logb, 0, 0)
LIB(lgamma, 5, 7, a < -2 ? -a : a)  // Near its negative roots, libdevice has no relative accuracy.
LIB2(pow, 3, 5) LIB2(atan2, 3, 4) LIB2(hypot, 3, 4) LIB2(fmod, 0, 0) LIB2(remainder, 0, 0)

    // clang-format on
