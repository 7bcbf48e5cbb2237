#include "driver/convert.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>

#include "targets/cpu/cpu.h"

namespace gk {
namespace {

using ir::RType;

using Complex = std::complex<double>;

// Calls `visit` with a value of the C type that stores `type`.
template <class Visit>
void with_c_type(RType type, const Visit& visit) {
  switch (type) {
    case RType::Raw:
      return visit(std::uint8_t{});
    case RType::Logical:
    case RType::Integer:
      return visit(std::int32_t{});
    case RType::Int64:
    case RType::String:
      return visit(std::int64_t{});
    case RType::Float:
      return visit(float{});
    case RType::Double:
      return visit(double{});
    case RType::Complex:
      return visit(Complex{});
  }
}

template <class T>
bool is_na(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return std::is_signed_v<T> && value == std::numeric_limits<T>::lowest();
}

// Returns whether the value is unchanged, or is a real that was rounded.
template <class From, class To>
bool convert_one(From value, To& result) {
  if constexpr (std::is_same_v<From, Complex>) {
    return convert_one(value.real(), result) && (value.imag() == 0 || std::isnan(value.real()));
  } else if constexpr (std::is_same_v<To, Complex>) {
    double real = 0;
    const bool is_kept = convert_one(value, real);
    result = real;
    return is_kept;
  } else if constexpr (std::is_floating_point_v<To>) {
    result = std::is_integral_v<From> && is_na(value) ? static_cast<To>(NA_REAL)
                                                      : static_cast<To>(value);
    if constexpr (std::is_same_v<From, std::int64_t> && std::is_same_v<To, double>) {
      return is_na(value) || (result < 0x1p63 && static_cast<From>(result) == value);
    }
    return true;
  } else {
    using Limits = std::numeric_limits<To>;
    result = Limits::lowest();
    if (is_na(value)) return std::is_signed_v<To>;
    if (std::is_floating_point_v<From> && !(std::abs(static_cast<double>(value)) < 0x1p63))
      return false;
    const auto integral = static_cast<std::int64_t>(value);
    result = static_cast<To>(integral);
    return static_cast<From>(integral) == value && result == integral && !is_na(result);
  }
}

// The position of the first value that is changed, or the length.
std::int64_t convert_all(const Elements& from, RType to, void* destination, bool stops) {
  std::int64_t k = 0;
  with_c_type(from.type, [&](auto source_type) {
    with_c_type(to, [&](auto result_type) {
      const auto* source = static_cast<const decltype(source_type)*>(from.data);
      auto* result = static_cast<decltype(result_type)*>(destination);
      for (; k < from.length; ++k) {
        bool is_kept = convert_one(source[k], result[k]);
        if constexpr (std::is_integral_v<decltype(result_type)>) {
          is_kept = is_kept &&
                    (to != RType::Logical || result[k] == 0 || result[k] == 1 || is_na(result[k]));
        }
        if (!is_kept && stops) return;
      }
    });
  });
  return k;
}

}  // namespace

std::size_t bytes_for(RType type, std::int64_t length) {
  return static_cast<std::size_t>(length) * size_in_bytes(info(type).stored) * info(type).parts;
}

Elements elements_of(SEXP vector, const front::r::Data& form) {
  // An ALTREP vector such as 1:n is materialised here, which may need more memory than there is.
  if (ALTREP(vector) != 0) {
    const auto memory = static_cast<std::size_t>(cpu::device().info().memory_bytes);
    if (bytes_for(form.type, form.length) > memory) {
      throw DeviceError("There is not enough memory for a vector of " +
                        std::to_string(form.length) + " elements.");
    }
    Rcpp::unwindProtect([&] {
      DATAPTR_RO(vector);
      return vector;
    });
  }
  return {form.type, DATAPTR_RO(vector), form.length};
}

Elements numbers_in(SEXP argument, const std::string& name) {
  if (Rf_inherits(argument, "gpuArray"))
    throw ArgumentError("`" + name + "` must be an R vector. Fetch a gpuArray with `[]`.");
  const auto form = front::r::data(argument);
  if (!form) {
    throw ArgumentError("`" + name + "` must hold numbers, not be " + front::r::describe(argument) +
                        ".");
  }
  return elements_of(argument, *form);
}

void refuse_conversion(const std::string& name, const std::string& type, std::int64_t length,
                       std::int64_t lost) {
  const std::string which = length == 1 ? "its value" : "element " + std::to_string(lost + 1);
  throw ArgumentError("Cannot convert `" + name + "` to the type " + type + ": " + which +
                      " would change. Round it first, or use a wider type.");
}

void convert(const Elements& from, RType to, void* destination, const std::string& name) {
  if (from.type == to)
    return cpu::copy_to_fresh_memory(destination, from.data, bytes_for(to, from.length));
  const std::int64_t lost = convert_all(from, to, destination, true);
  if (lost != from.length) refuse_conversion(name, info(to).noun, from.length, lost);
}

SEXP allocate_storage(RType type, std::int64_t length) {
  constexpr std::array<SEXPTYPE, 8> kVectorTypes = {RAWSXP, LGLSXP,  INTSXP,  REALSXP,
                                                    RAWSXP, REALSXP, CPLXSXP, RAWSXP};
  const SEXPTYPE vector_type = kVectorTypes[static_cast<int>(type)];
  const std::size_t bytes = bytes_for(type, length);
  SEXP storage =
      allocate_vector(vector_type, vector_type == RAWSXP ? static_cast<R_xlen_t>(bytes) : length);
  cpu::ask_for_huge_pages(address_of(storage), bytes);
  return storage;
}

void* address_of(SEXP storage) {
  if (TYPEOF(storage) == RAWSXP) return RAW(storage);
  if (TYPEOF(storage) == CPLXSXP) return COMPLEX(storage);
  return TYPEOF(storage) == REALSXP ? static_cast<void*>(REAL(storage)) : INTEGER(storage);
}

SEXP finish_storage(SEXP storage, RType type, bool keeps_int64) {
  if (type != RType::Float && (type != RType::Int64 || keeps_int64)) return storage;
  const Elements from{type, address_of(storage),
                      Rf_xlength(storage) / (type == RType::Float ? 4 : 1)};
  if (type == RType::Int64) {
    SEXP integers = allocate_storage(RType::Integer, from.length);
    if (convert_all(from, RType::Integer, INTEGER(integers), true) == from.length) return integers;
  }
  SEXP doubles = allocate_storage(RType::Double, from.length);
  convert_all(from, RType::Double, REAL(doubles), false);
  return doubles;
}

}  // namespace gk
