#include "front/values/strings.h"

#define RCPP_NO_R_HEADERS_CHECK  // As in r.cpp.
#include <Rcpp/Lighter>
#include <cmath>
#include <cstring>

#include "front/values/flat_arrays.h"

namespace gk::front {

using ir::Op;
using ir::Type;

namespace {

// The magnitudes of doubles, as bits. Those between the first two are kept, less the first.
constexpr std::int64_t kLeast = std::int64_t{512} << 52;
constexpr std::int64_t kMost = std::int64_t{1535} << 52;
constexpr std::int64_t kInfinite = std::int64_t{2047} << 52;
constexpr std::int64_t kQuiet = std::int64_t{1} << 51;
// What stands for an infinity, and for a double that is not kept.
constexpr std::int64_t kKeptInfinite = kMost - kLeast;
constexpr std::int64_t kLost = kKeptInfinite + 1;

std::set<SEXP>& interned_strings() {
  static std::set<SEXP> strings = {NA_STRING, R_BlankString};
  return strings;
}

ir::Value kept_size(ir::Builder& b, ir::Value code) {
  return b.apply(Op::ShiftRight, {b.and_(code, b.like(code, INT64_MAX)), b.like(code, 1)});
}

ir::Value string_of_double(ir::Builder& b, ir::Value number) {
  const ir::Value bits = b.reinterpret(number, Type::Int64);
  const auto n = [&](std::int64_t value) { return b.like(bits, value); };
  const ir::Value size = b.and_(bits, n(INT64_MAX));
  ir::Value kept = b.select(b.and_(b.less(n(kLeast), size), b.less(size, n(kMost))),
                            b.sub(size, n(kLeast)), n(kLost));
  kept = b.select(b.equal(size, n(0)), n(0), kept);
  kept = b.select(b.equal(size, n(kInfinite)), n(kKeptInfinite), kept);
  kept = b.select(b.is_nan(number), n(kKeptInfinite + kQuiet), kept);
  const ir::Value sign = b.select(b.less(number, b.like(number, 0)), n(INT64_MIN), n(0));
  return b.or_(b.or_(sign, b.apply(Op::ShiftLeft, {kept, n(1)})),
               n(static_cast<int>(StringForm::Double)));
}

double double_of_string(std::int64_t code) {
  const std::int64_t kept = (code & INT64_MAX) >> 1;
  if (kept == kLost) {
    throw CompileError(
        "A number beyond 1e-153 to 1e153 in size cannot be a string or a name here. Convert it "
        "afterwards, in R.");
  }
  const std::int64_t size =
      kept == 0 ? 0 : kept + (kept < kKeptInfinite ? kLeast : kInfinite - kKeptInfinite);
  double number = 0;
  std::memcpy(&number, &size, sizeof number);
  return code < 0 ? -number : number;
}

}  // namespace

ir::Value double_of_string(ir::Builder& b, ir::Value code) {
  const auto n = [&](std::int64_t value) { return b.like(code, value); };
  const ir::Value kept = kept_size(b, code);
  const ir::Value added =
      b.select(b.less(kept, n(kKeptInfinite)), n(kLeast), n(kInfinite - kKeptInfinite));
  const ir::Value size = b.select(b.equal(kept, n(0)), kept, b.add(kept, added));
  return b.reinterpret(b.or_(size, b.and_(code, n(INT64_MIN))), Type::Double);
}

ir::Value is_lost_double(ir::Builder& b, ir::Value code) {
  const ir::Value lost = b.like(code, kLost << 1 | static_cast<int>(StringForm::Double));
  return b.equal(b.and_(code, b.like(code, INT64_MAX)), lost);
}

Scalar tagged(ir::Builder& b, ir::Value number, StringForm form) {
  const ir::Value shifted = b.apply(Op::ShiftLeft, {number, b.like(number, kFormBits)});
  return known(b, RType::String, b.or_(shifted, b.like(number, static_cast<int>(form))));
}

SEXP interned(const std::string& text) {
  static std::map<std::string, SEXP> known;
  SEXP& chars = known[text];
  if (chars == nullptr) {
    R_PreserveObject(chars = Rf_mkCharCE(text.c_str(), CE_UTF8));
    interned_strings().insert(chars);
  }
  return chars;
}

bool is_interned(std::int64_t address) { return interned_strings().count(chars_at(address)) != 0; }

Scalar string_constant(ir::Builder& b, SEXP chars) {
  return known(b, RType::String,
               b.function().integer(Type::Int64, reinterpret_cast<std::intptr_t>(chars)));
}

Value literal_strings(ir::Builder& b, SEXP strings) {
  Vector vector;
  for (R_xlen_t k = 0; k < Rf_xlength(strings); ++k) {
    SEXP chars = STRING_ELT(strings, k);
    vector.elements.push_back(
        string_constant(b, chars == NA_STRING ? chars : interned(r::utf8(chars))));
  }
  if (vector.elements.empty()) return listed(b, RType::String, {});
  return vector.elements.size() == 1 ? Value(vector.elements[0]) : vector;
}

Scalar to_string(ir::Builder& b, const Scalar& number) {
  const ir::Value absent = b.and_(is_na(b, number), b.not_(is_nan(b, number)));
  Scalar text;
  if (number.type == RType::Logical) {
    text = select(b, number.number, string_constant(b, "TRUE"), string_constant(b, "FALSE"));
  } else if (is_real(number.type)) {
    text = known(b, RType::String, string_of_double(b, promote(b, number, RType::Double).number));
  } else {
    const ir::Value whole = b.convert(number.number, Type::Int64);
    const std::int64_t mask = (std::int64_t{1} << (kPrefixShift - kFormBits)) - 1;
    text = tagged(b, b.and_(whole, b.like(whole, mask)), StringForm::Integer);
  }
  return select(b, absent, string_constant(b, NA_STRING), text);
}

Scalar to_percentage(ir::Builder& b, ir::Value probability) {
  const ir::Value units = b.mul(probability, b.function().real(Type::Double, 1 / kPercentageUnit));
  return tagged(b, b.convert(b.apply(Op::Round, {units}), Type::Int64), StringForm::Percentage);
}

std::optional<std::vector<Scalar>> other_forms(ir::Builder& b, const std::string& text) {
  ir::Function& f = b.function();
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  const bool is_percentage = std::strcmp(rest, "%") == 0;
  if (rest == text.c_str() || (*rest != '\0' && !is_percentage)) return std::vector<Scalar>{};
  if (text == "Inf" || text == "-Inf")
    return std::vector{to_string(b, known(b, RType::Double, f.real(Type::Double, number)))};
  std::array<char, 32> spelled{};
  std::snprintf(spelled.data(), spelled.size(), is_percentage ? "%.4g%%" : "%.5g", number);
  if (text != spelled.data() || text.find_first_of("en") != std::string::npos ||
      (number != 0 && std::abs(number) < 1e-3))
    return std::nullopt;
  if (is_percentage) return std::vector{to_percentage(b, f.real(Type::Double, number / 100))};
  std::vector<Scalar> forms = {to_string(b, known(b, RType::Double, f.real(Type::Double, number)))};
  if (number == std::floor(number))
    forms.push_back(to_string(
        b, known(b, RType::Int64, f.number(Type::Int64, static_cast<std::int64_t>(number)))));
  return forms;
}

SEXP decode_strings(const std::int64_t* codes, R_xlen_t length,
                    const std::vector<std::string>& prefixes) {
  const Rcpp::Shield<SEXP> strings(
      Rcpp::unwindProtect([&] { return Rf_allocVector(STRSXP, length); }));
  std::vector<double> places;
  std::vector<double> numbers;
  std::vector<int> forms;
  std::vector<int> prefixed;
  for (R_xlen_t k = 0; k < length; ++k) {
    const auto code = static_cast<std::uint64_t>(codes[k]);
    const bool is_double = (code & 1) != 0;
    const auto form =
        is_double ? StringForm::Double : static_cast<StringForm>(code & ((1 << kFormBits) - 1));
    const auto prefix = is_double ? 0 : static_cast<int>(code >> kPrefixShift);
    const auto body = static_cast<std::int64_t>(code << (64 - kPrefixShift));
    if (form == StringForm::Address)
      SET_STRING_ELT(
          strings, k,
          chars_at(static_cast<std::int64_t>(code & ((std::uint64_t{1} << kPrefixShift) - 1))));
    if (form == StringForm::Address && prefix == 0) continue;
    auto number = static_cast<double>(body >> (64 - kPrefixShift + kFormBits));
    if (form == StringForm::Percentage) number *= kPercentageUnit;
    if (is_double) number = double_of_string(codes[k]);
    places.push_back(static_cast<double>(k + 1));
    numbers.push_back(number);
    forms.push_back(static_cast<int>(form));
    prefixed.push_back(prefix);
  }
  if (places.empty()) return strings;
  Rcpp::CharacterVector texts;
  for (const std::string& prefix : prefixes) texts.push_back(Rcpp::String(interned(prefix)));
  const Rcpp::Function spell("spell_strings", r::own_namespace());
  return spell(SEXP(strings), places, numbers, forms, prefixed, texts);
}

}  // namespace gk::front
