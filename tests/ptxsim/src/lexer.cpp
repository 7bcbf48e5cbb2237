#include "lexer.h"

#include <algorithm>

#include "error.h"

namespace ptxsim {
namespace {

// Not <cctype>, whose answers depend on the locale of the program that loaded us.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

size_t end_of_name(std::string_view text, size_t at) {
  while (at < text.size() && is_name_part(text[at])) ++at;
  return at;
}

size_t end_of_number(std::string_view text, size_t at) {
  at = end_of_name(text, at);
  if (text.substr(at, 1) != ".") return at;
  at = end_of_name(text, at + 1);
  const bool in_exponent = text[at - 1] == 'e' || text[at - 1] == 'E';
  return in_exponent && at < text.size() ? end_of_name(text, at + 1) : at;
}

size_t past(std::string_view text, size_t at, std::string_view closer, int line) {
  const size_t found = text.find(closer, at);
  if (found == text.npos) reject_ptx(line, "missing '" + std::string(closer) + "'");
  return found + closer.size();
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  int line = 1;
  for (size_t at = 0, end; at < text.size(); at = end) {
    const char c = text[at];
    const auto add = [&](Token::Kind kind) {
      tokens.push_back({kind, text.substr(at, end - at), line});
    };
    end = at + 1;
    if (c == '\n') {
      ++line;
    } else if (c == ' ' || c == '\t' || c == '\r') {
      continue;
    } else if (text.substr(at, 2) == "//") {
      end = std::min(text.find('\n', at), text.size());
    } else if (text.substr(at, 2) == "/*") {
      end = past(text, at + 2, "*/", line);
      line += std::count(text.begin() + at, text.begin() + end, '\n');
    } else if (c == '"') {
      end = past(text, end, "\"", line);
      add(Token::kString);
    } else if (is_digit(c)) {
      end = end_of_number(text, at);
      add(Token::kNumber);
    } else if (c == '.') {
      end = end_of_name(text, end);
      while (text.substr(end, 2) == "::") end = end_of_name(text, end + 2);
      add(Token::kDotted);
    } else if (c == '%' || is_name_part(c)) {
      end = end_of_name(text, end);
      add(Token::kWord);
    } else {
      add(Token::kPunctuation);
    }
  }
  tokens.push_back({Token::kEnd, "end of file", line});
  return tokens;
}

}  // namespace ptxsim
