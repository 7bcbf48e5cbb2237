# Numbers as patterns of bits.

bit_width <- function(bits) if (.is_wide(bits)) 64L else 32L

sign_bit <- function(bits) .shift_left(.from_bits(1L, bits), bit_width(bits) - 1L)

# The bits of negative reals ascend as the numbers descend. This is its own inverse.
flip_if_negative <- function(bits) {
  .present(bitwXor(bits, .select(bits < 0L, .shift_right(.from_bits(-1L, bits), 1L), 0L)))
}

# An integer that is in the order of the numbers, with no gaps. -0 is just below 0.
as_ordinal <- function(x) if (is.integer(x)) .bits(x) else flip_if_negative(.bits(x))

from_ordinal <- function(ordinal, model) {
  if (is.integer(model)) return(.from_bits(ordinal, model))
  .from_bits(flip_if_negative(.from_bits(ordinal, .bits(model))), model)
}
