// Cuts PTX text into tokens.
#pragma once

#include <string_view>
#include <vector>

namespace ptxsim {

struct Token {
  // `ld.global.f64` is the word `ld` and two dotted tokens.
  enum Kind { kWord, kDotted, kNumber, kString, kPunctuation, kEnd };
  Kind kind;
  std::string_view text;
  int line;
};

// The tokens point into `text`. The last is always kEnd.
std::vector<Token> tokenize(std::string_view text);

}  // namespace ptxsim
