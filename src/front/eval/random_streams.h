// Which random numbers the code is at. A draw is a function of a key, a position and a count.
//
// Each iteration of an array operation, or of a whole function's `for` loop, has a stream of its
// own, so that the order of the iterations does not matter. Its key comes from a draw outside them.
#pragma once

#include "front/eval/part.h"

namespace gk::front {

struct RandomStream {
  ir::Region* region;  // It ends with the loop.
  ir::Value draw;      // The count, in the stream outside, from which the key is made.
  ir::Value key;       // Once an iteration has drawn.
  ir::Value position;  // Of the iteration.
};

class RandomStreams : public Part {
 public:
  using Part::Part;

  // While it lasts, the code is the iteration at this position, with its count at 0.
  class Iteration {
   public:
    Iteration(RandomStreams& streams, ir::Region& region, ir::Value draw, ir::Value position);
    Iteration(const Iteration&) = delete;
    Iteration& operator=(const Iteration&) = delete;
    ~Iteration() { streams_.streams_.pop_back(); }

    bool has_drawn() const { return static_cast<bool>(streams_.streams_.back().key); }
    // Removes its count, so that a loop does not carry that.
    void end();

   private:
    RandomStreams& streams_;
  };

  // From the outermost. The thread's own stream is not among them.
  std::vector<RandomStream>& streams() { return streams_; }

  // Sets the count to 0, with no spare draw.
  void begin();
  // How many draws the innermost stream has made, as an i64.
  ir::Value draw_count() const;
  ir::Value draw_count(const State& state) const;
  void set_draw_count(ir::Value count);
  // Counts a draw, and gives the count before it.
  ir::Value count_draw();
  // The same for a whole block of the generator. It leaves any spare half for a later draw.
  ir::Value count_block() {
    count_draw();
    return count_draw();
  }
  // Keeps a double for the next draw, and gives the one that was kept before.
  ir::Value exchange_spare_draw(ir::Value spare);

 private:
  // The count and the spare draw are hidden variables, so they pass through branches and loops.
  SEXP variable(const char* name) const;

  std::vector<RandomStream> streams_;
};

}  // namespace gk::front
