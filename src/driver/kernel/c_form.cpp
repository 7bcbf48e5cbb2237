#include "driver/kernel/c_form.h"

#include <cstring>
#include <limits>

namespace gk {
namespace {

using ir::RType;

int number(SEXP list, const char* name) { return Rf_asInteger(front::r::element(list, name)); }

}  // namespace

CForm::CForm(SEXP parameter)
    : spelling(Rcpp::as<std::string>(front::r::element(parameter, "spelling"))),
      type(front::r::type_named(front::r::element(parameter, "type"))),
      is_opaque(number(parameter, "opaque") == 1),
      is_signed(number(parameter, "signed") == 1),
      narrow(number(parameter, "narrow")),
      size(number(parameter, "size")) {}

void CForm::check_given(RType given, const std::string& name) const {
  if (!is_opaque || given == RType::Raw) return;
  throw ArgumentError("`" + name + "` has the type `" + spelling +
                      "`, which R lacks. Give its bytes as a raw vector, or state another type.");
}

SEXP CForm::pack(const Elements& from, const std::string& name) const {
  check_given(from.type, name);
  const Rcpp::Shield<SEXP> bytes(
      allocate_vector(RAWSXP, static_cast<R_xlen_t>(width() * from.length)));
  if (narrow == 0) {
    convert(from, type, RAW(bytes), name);
    return bytes;
  }
  std::vector<std::int64_t> wide(from.length);
  convert(from, RType::Int64, wide.data(), name);
  const std::size_t bits = type == RType::Logical ? 1 : 8 * narrow - (is_signed ? 1 : 0);
  const std::int64_t most =
      bits >= 63 ? std::numeric_limits<std::int64_t>::max() : (std::int64_t{1} << bits) - 1;
  for (std::size_t k = 0; k < wide.size(); ++k) {
    const bool is_na = wide[k] == std::numeric_limits<std::int64_t>::min();
    if (is_na || wide[k] > most || wide[k] < (is_signed ? -most - 1 : 0))
      refuse_conversion(name, "`" + spelling + "`", from.length, static_cast<std::int64_t>(k));
    std::memcpy(RAW(bytes) + k * narrow, &wide[k], narrow);  // A GPU's hosts are little-endian.
  }
  return bytes;
}

SEXP CForm::unpack(SEXP bytes) const {
  const auto length = static_cast<std::int64_t>(Rf_xlength(bytes) / width());
  const Rcpp::Shield<SEXP> storage(allocate_storage(type, length));
  if (narrow == 0) {
    convert({type, RAW(bytes), length}, type, address_of(storage), spelling);
    return finish_storage(storage, type, false);
  }
  std::vector<std::int64_t> wide(length);
  bool is_huge = false;
  for (std::size_t k = 0; k < wide.size(); ++k) {
    std::memcpy(&wide[k], RAW(bytes) + k * narrow, narrow);
    const std::int64_t sign = is_signed && narrow < 8 ? std::int64_t{1} << (8 * narrow - 1) : 0;
    wide[k] = type == RType::Logical ? wide[k] != 0 : (wide[k] ^ sign) - sign;
    is_huge = is_huge || (!is_signed && wide[k] < 0);
  }
  if (!is_huge) {
    convert({RType::Int64, wide.data(), length}, type, address_of(storage), spelling);
    return finish_storage(storage, type, false);
  }
  for (std::size_t k = 0; k < wide.size(); ++k)
    REAL(storage)[k] = static_cast<double>(static_cast<std::uint64_t>(wide[k]));
  return storage;
}

}  // namespace gk
