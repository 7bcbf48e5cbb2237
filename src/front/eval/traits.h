// The traits that a builtin can have. A row in C++ combines them with `|`, and the prelude lists
// them by their second names, as in `builtin(math_function, warns_of_nan)`.
#pragma once

#include <cstdint>

namespace gk::front {

// clang-format off
#define GK_TRAITS(X)                                                                               \
  /* Who can use it. */                                                                            \
  X(Primitive, primitive)                /* Only the prelude and the package's own code. */        \
  X(Variable, variable)                  /* A name such as `threadIdx`, which is not called. */    \
  X(NeedsAttributes, needs_attributes)   /* Not kernels, which see no names or classes. */         \
  /* Recycling. */                                                                                 \
  X(Elementwise, elementwise)            /* Its definition is for scalars, and is broadcast. */    \
  X(Light, light)                        /* Cheap enough to copy for each of a few elements. */    \
  X(Draws, draws)                        /* Its argument `n` is the number of results. */          \
  X(ByColumn, by_column)                 /* It applies to each column of a data frame. */          \
  X(TakesNull, takes_null)               /* NULL is an empty vector to it, and no error. */        \
  X(ConvertsStrings, converts_strings)                                                             \
  /* Where an elementwise result gets its attributes. By default it has none. */                   \
  X(AttributesOfAny, attributes_of_any)                                                            \
  X(AttributesOfLongest, attributes_of_longest)                                                    \
  X(AttributesOfFirst, attributes_of_first)                                                        \
  X(KeepsLogicalAttributes, keeps_logical_attributes)                                              \
  /* Warnings. */                                                                                  \
  X(WarnsOfNan, warns_of_nan)            /* R warns when it makes a NaN from numbers, */           \
  X(NanIfNegative, nan_if_negative)      /* which it does only for a negative operand. */          \
  /* Types. By default an elementwise function computes in doubles. */                             \
  X(KeepsIntegers, keeps_integers)                                                                 \
  X(TypeOfOneOperand, type_of_one_operand)                                                         \
  X(IgnoresTypes, ignores_types)         /* It does the same in every type. */                     \
  X(PassesValues, passes_values)         /* It leaves types and classes as they are. */            \
  X(TakesUnions, takes_unions)           /* It passes a value on in whatever form it has. */       \
  X(AsksType, asks_type)                 /* It tells a logical from a number. */                   \
  X(ReadsEmptyList, reads_empty_list)    /* `list()` is an empty vector to it. */                  \
  X(GrowsFromNull, grows_from_null)      /* It need not tell NULL from an empty vector. */         \
  /* Visibility. */                                                                                \
  X(Invisible, invisible)                                                                          \
  X(KeepsVisibility, keeps_visibility)   /* Its result is that of the user's code. */              \
  /* S3 dispatch. By default its only generic is its own name. */                                  \
  X(NotGeneric, not_generic)                                                                       \
  X(OpsGroup, ops_group)                                                                           \
  X(MathGroup, math_group)                                                                         \
  X(SummaryGroup, summary_group)                                                                   \
  X(Binds, binds)                        /* As `cbind()`: any argument can choose the method. */   \
  /* Factors, dates and durations in kernels (data_classes.h). By default they are refused. */     \
  X(SeesNumbers, sees_numbers)           /* It gives R's answer from the stored numbers. */        \
  X(Rearranges, rearranges)              /* The result has the class of the first operand. */      \
  X(Selects, selects)                    /* From a list, the result keeps its own class. */        \
  X(Chooses, chooses)                    /* It always does. */                                     \
  X(Assigns, assigns)                                                                              \
  X(Compares, compares)                                                                            \
  X(Orders, orders)                      /* A factor must be ordered. */                           \
  X(CommonClass, common_class)                                                                     \
  X(Adds, adds)                                                                                    \
  X(Subtracts, subtracts)                                                                          \
  X(Multiplies, multiplies)                                                                        \
  X(Divides, divides)                                                                              \
  X(KeepsDuration, keeps_duration)                                                                 \
  X(RefusesFactors, refuses_factors)                                                               \
  /* Constant evaluation (constants.h). */                                                         \
  X(Pure, pure)                          /* R makes the call if its arguments are constants. */    \
  X(ReadsSettings, reads_settings)       /* It depends on the locale, or on `digits` and kin. */   \
  /* Others. */                                                                                    \
  X(Outputs, outputs)                    /* R makes the call, for its output alone. */             \
  X(Chains, chains)                      /* It evaluates its first operand first. */               \
  X(Samples, samples)                    /* In a kernel, its definition serves for one draw. */

// Traits that often go together.
#define GK_TRAIT_SETS(X)                                                                           \
  X(Pointwise, pointwise, kElementwise | kAttributesOfAny | kByColumn)                             \
  X(Operator, operator, kPointwise | kOpsGroup | kTakesNull)                                       \
  X(Comparison, comparison, kOperator | kCompares | kReadsEmptyList)                               \
  X(MathFunction, math_function, kPointwise | kMathGroup)                                          \
  X(SpecialFunction, special_function, kElementwise | kAttributesOfLongest | kWarnsOfNan)          \
  X(Generator, generator, kElementwise | kDraws | kWarnsOfNan)                                     \
  X(Conversion, conversion, kElementwise | kTakesNull)                                             \
  X(Syntax, syntax, kNotGeneric | kPassesValues | kTakesUnions)
// clang-format on

using Traits = std::uint64_t;

enum class TraitBit : std::uint8_t {
#define GK_BIT(name, spelling) name,
  GK_TRAITS(GK_BIT)
#undef GK_BIT
};

#define GK_TRAIT(name, spelling) \
  inline constexpr Traits k##name = Traits{1} << static_cast<int>(TraitBit::name);
GK_TRAITS(GK_TRAIT)
#undef GK_TRAIT

#define GK_TRAIT_SET(name, spelling, traits) inline constexpr Traits k##name = traits;
GK_TRAIT_SETS(GK_TRAIT_SET)
#undef GK_TRAIT_SET

}  // namespace gk::front
