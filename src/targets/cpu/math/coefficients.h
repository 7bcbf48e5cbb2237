// Written by tools/fit-polynomials.py. Change that, not this.
#pragma once

#include <initializer_list>

namespace gk::cpu {

using Terms = std::initializer_list<double>;

struct Coefficients {
  // Polynomials, from the constant term up.
  Terms exp;       // exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2.
  Terms log;       // log(1 + f) = f - f^2 / 2 + f^3 P(f), for 1 + f from sqrt(1/2) to sqrt(2).
  Terms exp_near;  // The same as exp, for |r| <= log(2) / 32.
  Terms log_near;  // The same as log, for |f| <= 0.047.
  Terms atanh;     // 2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2), for |s| <= 3 - 2 sqrt(2).
  Terms sin;       // sin(r) = r + r^3 P(r^2), for |r| <= pi / 4.
  Terms cos;       // cos(r) = 1 - r^2 / 2 + r^4 P(r^2), for |r| <= pi / 4.
  // Constants, as sums of ever smaller parts.
  Terms ln2;
  Terms half_pi;
  Terms two_thirds;
};

// clang-format off
inline const Coefficients kDoubleCoefficients = {
    // exp: relative error 2^-61.7
    {0x1.p-1, 0x1.5555555555559p-3, 0x1.5555555555557p-5,
     0x1.111111110f65p-7, 0x1.6c16c16c1577dp-10, 0x1.a01a01b00610cp-13,
     0x1.a01a01ab13cadp-16, 0x1.71ddf808b6aep-19, 0x1.27e4d14428d45p-22,
     0x1.af5f37267188dp-26, 0x1.1f83e1c58be04p-29},
    // log: relative error 2^-56.3
    {0x1.555555555551cp-2, -0x1.fffffffffee66p-3, 0x1.99999999a240cp-3,
     -0x1.5555555673ecp-3, 0x1.24924921a6d3fp-3, -0x1.ffffff26325fp-4,
     0x1.c71c723a01abbp-4, -0x1.9999c374c5bf5p-4, 0x1.745d361fca6bp-4,
     -0x1.5550d2131f5dap-4, 0x1.3b0c0e186498p-4, -0x1.24d927d8d8d03p-4,
     0x1.11c8cd88ff0c9p-4, -0x1.fb7cfb1899c3ep-5, 0x1.d075d9ac047b8p-5,
     -0x1.d1e8312b6fe01p-5, 0x1.0a7b95c37ed0ap-4, -0x1.e8397d2699852p-5,
     0x1.a91c3e8fad165p-6},
    // exp_near: relative error 2^-56.2
    {0x1.0000000000004p-1, 0x1.555555548b8b3p-3, 0x1.5555555484f48p-5,
     0x1.11123d0140752p-7, 0x1.6c183da1132bdp-10},
    // log_near: relative error 2^-56.3
    {0x1.5555555554a5fp-2, -0x1.fffffffffe0a4p-3, 0x1.999999b0dabbep-3,
     -0x1.555555710d3cp-3, 0x1.2491cdd7767dp-3, -0x1.fffefab924fa9p-4,
     0x1.c920bf9600902p-4, -0x1.9b91167d85864p-4},
    // atanh: relative error 2^-66.2
    {0x1.9999999999b46p-2, 0x1.2492492455aa1p-2, 0x1.c71c72300ad79p-3,
     0x1.745ce914f4f47p-3, 0x1.3b1f0dbc23183p-3, 0x1.0f7d1937f10a3p-3,
     0x1.0e5ae1ecb6655p-3},
    // sin: relative error 2^-57.6
    {-0x1.5555555555546p-3, 0x1.111111110f442p-7, -0x1.a01a019b8d03p-13,
     0x1.71de35056ba6bp-19, -0x1.ae5e0cc29fd4ap-26, 0x1.5d78ffda81ed6p-33},
    // cos: relative error 2^-63.7
    {0x1.5555555555549p-5, -0x1.6c16c16c14cp-10, 0x1.a01a019c2c3d3p-16,
     -0x1.27e4f7ab2c267p-22, 0x1.1ee9ac399fa6p-29, -0x1.8f8de1e6219d7p-37},
    // ln2
    {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
    // half_pi
    {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110},
    // two_thirds
    {0x1.5555555555555p-1, 0x1.5555555555555p-55},
};
inline const Coefficients kFloatCoefficients = {
    // exp: relative error 2^-31.0
    {0x1.p-1, 0x1.555556p-3, 0x1.5554fp-5,
     0x1.110fep-7, 0x1.6d436ep-10, 0x1.a293cep-13},
    // log: relative error 2^-27.2
    {0x1.555552p-2, -0x1.000238p-2, 0x1.99a132p-3,
     -0x1.546f34p-3, 0x1.22c28cp-3, -0x1.0d88e2p-3,
     0x1.05ee74p-3, -0x1.3a035ep-4},
    // exp_near: relative error 2^-29.2
    {0x1.000222p-1, 0x1.55572p-3},
    // log_near: relative error 2^-27.5
    {0x1.55554p-2, -0x1.005494p-2, 0x1.9a84f8p-3},
    // atanh: relative error 2^-43.6
    {0x1.999998p-2, 0x1.2493acp-2, 0x1.c644a6p-3,
     0x1.8fedc6p-3},
    // sin: relative error 2^-27.9
    {-0x1.555544p-3, 0x1.1106c6p-7, -0x1.991b92p-13},
    // cos: relative error 2^-33.1
    {0x1.55554ap-5, -0x1.6c0c16p-10, 0x1.99deecp-16},
    // ln2
    {0x1.62e43p-1, -0x1.05c61p-29},
    // half_pi
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
    // two_thirds
    {0x1.555556p-1, -0x1.555556p-26},
};
// clang-format on

}  // namespace gk::cpu
