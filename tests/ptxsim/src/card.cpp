#include "card.h"

#include <cstdlib>
#include <string>

#include "error.h"

namespace ptxsim {
namespace {

constexpr uint64_t kKiB = 1 << 10, kMiB = 1 << 20, kGiB = 1 << 30;

// clang-format off
constexpr Card kCards[] = {
    {"h100",     90, 132, 1980000,  2619000, 5120, 80 * kGiB, 50 * kMiB, 50e9, 0, 2048, 32, 228 * kKiB, 128, 64},
    {"a100",     80, 108, 1410000,  1215000, 5120, 40 * kGiB, 40 * kMiB, 25e9, 0, 2048, 32, 164 * kKiB,  64, 32},
    {"t4",       75,  40, 1590000,  5001000,  256, 15 * kGiB,  4 * kMiB, 12e9, 0, 1024, 16,  64 * kKiB,  64,  2},
    {"rtx3060",  86,  28, 1777000,  7501000,  192, 12 * kGiB,  3 * kMiB, 25e9, 2, 1536, 16, 100 * kKiB, 128,  2},
    {"rtx4060",  89,  24, 2460000,  8501000,  128,  8 * kGiB, 24 * kMiB, 12e9, 2, 1536, 24, 100 * kKiB, 128,  2},
    {"rtx5090", 120, 170, 2407000, 14001000,  512, 32 * kGiB, 96 * kMiB, 50e9, 2, 1536, 24, 100 * kKiB, 128,  2},
};
// clang-format on

[[noreturn]] void refuse(const std::string& why) {
  std::fprintf(stderr, "ptxsim: %s\n", why.c_str());
  throw Error{kNoDevice};
}

double setting(const std::string& variable, double least, double otherwise) {
  const char* text = std::getenv(variable.c_str());
  if (!text || !*text) return otherwise;
  char* end = nullptr;
  const double value = std::strtod(text, &end);
  if (*end || !(value >= least && value <= 1e4)) refuse(variable + " cannot be " + text);
  return value;
}

Card named_card() {
  const char* name = std::getenv("PTXSIM_CARD");
  if (!name || !*name) return kCards[0];
  std::string names;
  for (const Card& known : kCards) {
    if (std::string(name) == known.name) return known;
    names += std::string(" ") + known.name;
  }
  refuse("PTXSIM_CARD must be one of" + names);
}

Card chosen_card() {
  Card chosen = named_card();
  const uint32_t multiprocessors = setting("PTXSIM_MULTIPROCESSORS", 1, chosen.multiprocessors);
  const double share = static_cast<double>(multiprocessors) / chosen.multiprocessors;
  chosen.multiprocessors = multiprocessors;
  chosen.bus_bits *= share;
  chosen.l2_bytes *= share;
  chosen.watchdog_seconds = setting("PTXSIM_WATCHDOG", 0, chosen.watchdog_seconds);
  return chosen;
}

}  // namespace

const Card& card() {
  static const Card chosen = chosen_card();
  return chosen;
}

}  // namespace ptxsim
