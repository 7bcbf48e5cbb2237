// R's own generator, as the runs of one call see it under `random = "R"`.
//
// The first draw reads `.Random.seed`, and draws then advance only the copy in R's C code. So a run
// must call write() once it is final, and before it calls any R code.
#pragma once

#include <optional>
#include <vector>

#include "driver/r_bridge.h"

namespace gk {

class RGenerator {
 public:
  double draw(ir::Draw which, double a, double b, double c, double d);
  // The key of the parallel generator.
  std::uint64_t draw_key();
  bool has_drawn() const { return initial_.has_value(); }
  bool can_restore() const;
  // Whether that would hold after a draw, with the kind of generator that is now in use.
  static bool is_restorable();
  // Brings `.Random.seed` up to date. The next draw reads it again.
  void write();
  // Undoes all the draws so far, written or not, so that the code can be run again. Throws
  // ArgumentError if this kind of generator cannot go back.
  void restore();

 private:
  void remember_seed();
  void read();
  void sample(double n, double size, double replace, double hashes);

  std::optional<Rcpp::RObject> initial_;  // Once it has drawn. NULL if there was no seed.
  bool is_read_ = false;
  std::vector<double> weights_;
  std::vector<double> sampled_;  // The next is last.
};

}  // namespace gk
