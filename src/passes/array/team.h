// The threads that share one iteration of a nest: a warp, a block or several blocks. They all run
// the code outside the inner loops, one of them makes its stores, and each inner loop is divided
// among them.
#pragma once

#include "passes/array/block.h"
#include "passes/array/task.h"

namespace gk::array_passes {

class Team {
 public:
  // The kernel's parameters for Mapping::Team. See Extra.
  struct Arguments {
    Value pieces;
    Value teams;
    Value control;
  };

  // `entry` is at the start of the kernel.
  Team(const Builder& entry, const Shape& shape, bool on_gpu, const Arguments& arguments);

  // All are i64s.
  Value number() const { return number_; }  // Among the launch's teams.
  Value teams() const { return teams_; }
  Value warp() const { return warp_; }  // Within the team.
  Value lane() const { return lane_; }
  Value is_leader() const { return is_leader_; }

  // How the team runs the nest itself.
  Iterations iterations(Value first, Value end) const;

  // Lowers the inner loops. The team's states go at the start of `memory`, its own part of
  // `workspace`, in which `private_arrays` belong to one thread each. Gives the size of a state.
  std::int64_t share(Node& nest, Value workspace, Value memory,
                     const std::set<Value>& private_arrays, Value minus_one);

  // After the scalar pipeline: a thread that fails first tells the others, which would wait for it.
  void signal_failures();

 private:
  bool is_divided(const Node& loop) const;
  void visit(Node& construct, bool is_shared);
  void divide(Region& region, Region::iterator loop);
  Values run_stage(Builder& b, const Node& loop, const Totals& layout, int stage, Value share,
                   const Values& state);
  // The block that comes last runs `meanwhile`, if that is given, before any goes on.
  void meet(Builder& b, const std::function<void()>& meanwhile = {});
  void wait_until(Builder& b, Value arrivals);
  Value arrivals_word(Builder& b) const;

  Function& f_;
  const Shape shape_;
  const bool on_gpu_;
  const Arguments arguments_;
  std::optional<Block> block_;
  Value number_;
  Value teams_;
  Value blocks_;  // In this team.
  Value block_number_;
  Value warp_;
  Value lane_;
  Value outer_lane_;  // Which of the iterations that run side by side is this thread's.
  Value is_leader_;
  Value makes_stores_;
  Iterations inner_;

  Value workspace_;
  std::set<Value> private_arrays_;
  StateRows totals_{};    // Of the whole loop.
  StateRows pieces_{};    // Of each piece, or of the pieces before it.
  StateRows prefixes_{};  // Of the warps before each, within its piece.
  Substitution results_;
};

}  // namespace gk::array_passes
