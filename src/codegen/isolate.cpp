#include "codegen/isolate.h"

#include <fcntl.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <list>
#include <numeric>
#include <string_view>
#include <tuple>

#include "codegen/headroom.h"
#include "ir/error.h"
#include "ir/interrupt.h"

namespace gk::codegen {
namespace {

// LLVM is built without exceptions, and its handlers must not return. So they jump.
class Handlers {
 public:
  enum Failure : std::uint8_t { kNone, kFatal, kOutOfMemory };

  Handlers() : new_handler_(std::set_new_handler(run_out)), stack_(llvm::SavePrettyStackState()) {
    llvm::install_fatal_error_handler(fail);
    llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { run_out(); });
    is_active = true;
  }
  Handlers(const Handlers&) = delete;
  Handlers& operator=(const Handlers&) = delete;
  ~Handlers() {
    is_active = false;
    llvm::remove_bad_alloc_error_handler();
    llvm::remove_fatal_error_handler();
    llvm::RestorePrettyStackState(stack_);
    std::set_new_handler(new_handler_);
  }

  static inline std::jmp_buf escape;
  static inline std::array<char, 2048> reason;

 private:
  static void fail(void* /*data*/, const char* text, bool /*wants_crash_report*/) {
    if (!is_active) return;
    std::strncpy(reason.data(), text, reason.size() - 1);
    std::longjmp(escape, kFatal);
  }

  static void run_out() {
    if (!is_active) throw std::bad_alloc();
    std::longjmp(escape, kOutOfMemory);
  }

  static inline thread_local bool is_active = false;  // The handlers serve other threads too.
  const std::new_handler new_handler_;
  const void* const stack_;
};

// The child sends the size and the bytes of each string, and then one of these alone.
enum class Outcome : char { Done, Compile, Device, Argument, Internal, OutOfMemory };

// Ends the child. An ordinary exit would run the parent's clean-up, and R's removes its temporary
// folder.
[[noreturn]] void vanish() {
  for (;;) kill(getpid(), SIGKILL);
}

void send_bytes(int pipe, const void* bytes, std::size_t size) {
  for (std::size_t sent = 0; sent < size;) {
    const ssize_t count = write(pipe, static_cast<const char*>(bytes) + sent, size - sent);
    if (count < 0 && errno != EINTR) vanish();
    if (count > 0) sent += count;
  }
}

void send(int pipe, std::string_view text) {
  const std::size_t size = text.size();
  send_bytes(pipe, &size, sizeof size);
  send_bytes(pipe, text.data(), size);
}

[[noreturn]] void finish(int pipe, Outcome outcome, const char* message = nullptr) {
  if (message != nullptr) send(pipe, message);
  send_bytes(pipe, &outcome, sizeof outcome);
  vanish();
}

Reply unpack(std::string_view bytes) {
  Reply reply;
  for (std::size_t size = 0; bytes.size() > sizeof size;) {
    std::memcpy(&size, bytes.data(), sizeof size);
    reply.emplace_back(bytes.substr(sizeof size, size));
    bytes.remove_prefix(sizeof size + reply.back().size());
  }
  if (bytes.size() != sizeof(Outcome))
    throw CompileError("The compiler crashed on this code, or ran out of memory.");
  switch (static_cast<Outcome>(bytes.front())) {
    case Outcome::Done:
      return reply;
    case Outcome::Compile:
      throw CompileError(reply.back());
    case Outcome::Device:
      throw DeviceError(reply.back());
    case Outcome::Argument:
      throw ArgumentError(reply.back());
    case Outcome::OutOfMemory:
      throw std::bad_alloc();
    default:
      throw InternalError(reply.back());
  }
}

pid_t parent_process = 0;

void set_cpu_timer(std::chrono::microseconds time) {
  itimerval timer{};
  timer.it_value.tv_sec = time.count() / 1000000;
  timer.it_value.tv_usec = time.count() % 1000000;
  setitimer(ITIMER_PROF, &timer, nullptr);
}

// `setTimeLimit(cpu =)` counts a child's time only once the child has ended. So at intervals the
// child ends, and a copy of it goes on as the parent's next child.
void continue_in_sibling() {
#if defined(__linux__) && !defined(__s390__)  // There the call's arguments are in another order.
  // A copy has only the calling thread. This folder has two links, and one for each thread.
  struct stat threads{};
  if (stat("/proc/self/task", &threads) != 0 || threads.st_nlink != 3) return;
  if (syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0L, 0L, 0L, 0L) > 0) vanish();
#endif
}

constexpr std::chrono::microseconds kTimerPeriod = std::chrono::milliseconds(500);

void on_cpu_timer(int /*signal*/) {
  const int error = errno;
  if (getppid() != parent_process) vanish();
  const auto start = std::chrono::steady_clock::now();
  continue_in_sibling();
  const auto cost = std::chrono::steady_clock::now() - start;
  // Copying a large process is slow, and must stay a small part of the time.
  set_cpu_timer(
      std::max(kTimerPeriod, std::chrono::duration_cast<std::chrono::microseconds>(20 * cost)));
  errno = error;
}

void detach_from_parent() {
  ir::set_poll_hook(nullptr);
  struct sigaction action{};
  action.sa_handler = [](int) { vanish(); };
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGINT, SIGPIPE}) {
    sigaction(signal, &action, nullptr);
  }
  action.sa_handler = on_cpu_timer;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  set_cpu_timer(kTimerPeriod);
  std::atexit(vanish);
  // If the machine or the container runs out of memory, Linux is to kill the child and not R.
  if (const int score = open("/proc/self/oom_score_adj", O_WRONLY); score >= 0) {
    std::ignore = write(score, "1000", 4);
    close(score);
  }
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
}

[[noreturn]] void serve(int pipe, const Work& work) noexcept {
  detach_from_parent();
  try {
    contain([&] {
      for (const std::string& text : work()) send(pipe, text);
    });
    finish(pipe, Outcome::Done);
  } catch (const CompileError& error) {
    finish(pipe, Outcome::Compile, error.what());
  } catch (const DeviceError& error) {
    finish(pipe, Outcome::Device, error.what());
  } catch (const ArgumentError& error) {
    finish(pipe, Outcome::Argument, error.what());
  } catch (const std::bad_alloc&) {
    finish(pipe, Outcome::OutOfMemory);
  } catch (const std::exception& error) {
    finish(pipe, Outcome::Internal, error.what());
  }
}

// The child and its siblings, which make a process group. They do not outlive the object.
class Child {
 public:
  explicit Child(const Work& work) {
    int ends[2];
    if (pipe(ends) != 0) {
      error_ = errno;
      return;
    }
    parent_process = getpid();
    group_ = fork();
    if (group_ < 0) error_ = errno;
    // In both processes, as either may be the first to rely on it.
    if (group_ >= 0) setpgid(group_, group_);
    if (group_ == 0) {
      close(ends[0]);
      serve(ends[1], work);
    }
    close(ends[1]);
    pipe_ = ends[0];
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (pipe_ >= 0) close(pipe_);
    if (error_ != 0) return;
    if (!has_ended_) kill(-group_, SIGKILL);
    reap(0);
  }

  // Why it could not be started, as an `errno`; 0 if it was.
  int error() const { return error_; }

  Reply reply() {
    constexpr int kTimeoutMilliseconds = 20;
    std::string bytes;
    std::array<char, 16384> chunk;
    for (;;) {
      pollfd wanted{pipe_, POLLIN, 0};
      if (poll(&wanted, 1, kTimeoutMilliseconds) > 0) {
        const ssize_t count = read(pipe_, chunk.data(), chunk.size());
        has_ended_ = count == 0;
        if (has_ended_ || (count < 0 && errno != EINTR)) return unpack(bytes);
        if (count > 0) bytes.append(chunk.data(), count);
      }
      reap(WNOHANG);
      ir::poll();
    }
  }

 private:
  void reap(int options) const {
    for (pid_t ended = 1; ended > 0 || (ended < 0 && errno == EINTR);)
      ended = waitpid(-group_, nullptr, options);
  }

  pid_t group_ = -1;
  int pipe_ = -1;
  int error_ = 0;
  bool has_ended_ = false;
};

// An estimate of LLVM's time, in tenths of a millisecond. What counts is how much a node expands
// to.
std::size_t cost_of(const ir::Function& function) {
  using ir::Effect;
  constexpr std::size_t kBranch = 8;
  constexpr std::size_t kFormulaInLanes = 40;
  std::size_t cost = 0;
  ir::walk(function.body, [&](const ir::Node& node) {
    const Effect effect = ir::info(node.op).effect;
    if (effect == Effect::None || effect == Effect::Jump) {
      ++cost;
    } else {
      const bool is_long =
          effect == Effect::Costly || node.op == ir::Op::Atomic || node.op == ir::Op::Call;
      cost += is_long && function.in_lanes ? kFormulaInLanes : kBranch;
    }
  });
  return cost;
}

// Work that costs no more than this may run in R's own process, where it cannot be interrupted.
constexpr std::size_t kMaxUninterruptedCost = 6000;
constexpr std::size_t kAmpleMemory = 128 * kMebibyte;

// A flag for each piece of a batch, in memory that forked children share with their parent.
class Claims {
 public:
  explicit Claims(std::size_t count) : bytes_(count * sizeof(Flag)) {
    void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    flags_ = static_cast<Flag*>(memory);
    std::uninitialized_value_construct_n(flags_, count);
  }
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims() { munmap(flags_, bytes_); }

  // Whether the caller is the first to ask for this piece.
  bool claim(std::size_t piece) { return !flags_[piece].exchange(true); }

 private:
  using Flag = std::atomic<bool>;
  static_assert(Flag::is_always_lock_free);

  const std::size_t bytes_;
  Flag* flags_;
};

// A child's reply holds, for each of its pieces, the piece's number, its count of strings and
// those.
void append_piece(Reply& all, std::size_t piece, Reply reply) {
  all.insert(all.end(), {std::to_string(piece), std::to_string(reply.size())});
  std::move(reply.begin(), reply.end(), std::back_inserter(all));
}

void distribute_pieces(const Reply& all, std::vector<std::optional<Reply>>& replies) {
  for (auto next = all.begin(); next != all.end();) {
    const auto end = next + 2 + std::stol(next[1]);
    replies[std::stoul(next[0])].emplace(next + 2, end);
    next = end;
  }
}

// Leaves out the failure of a piece of a batch. An interrupt is no std::exception, so it passes.
void attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

void contain(const std::function<void()>& work) {
  {
    const Handlers handlers;
    switch (setjmp(Handlers::escape)) {
      case Handlers::kNone:
        return work();
      case Handlers::kOutOfMemory:
        throw std::bad_alloc();
      default:
        break;
    }
  }
  throw CompileError(std::string("LLVM could not compile the code: ") + Handlers::reason.data());
}

Reply run_isolated(const Work& work) {
  Child child(work);
  if (child.error() == 0) return child.reply();
  throw DeviceError(std::string("Could not start a process to compile the code in: ") +
                    std::strerror(child.error()) + ".");
}

Reply run_llvm(const std::vector<const ir::Function*>& functions, const Work& work) {
  ir::poll();
  std::size_t cost = 0;
  for (const ir::Function* function : functions) cost += cost_of(*function);
  if (cost > kMaxUninterruptedCost || !has_headroom(kAmpleMemory)) {
    Child child(work);
    // If there can be no child, a compile that cannot be interrupted is better than none.
    if (child.error() == 0) return child.reply();
  }
  Reply reply;
  contain([&] { reply = work(); });
  return reply;
}

std::vector<std::optional<Reply>> run_llvm_batch(const std::vector<const ir::Function*>& functions,
                                                 int processes,
                                                 const std::function<Reply(std::size_t)>& work) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::microseconds kUnitOfCost(100);
  // A fork takes longer as R's heap grows, so the last one is the guide to the next.
  static Clock::duration fork_time = std::chrono::milliseconds(2);

  std::vector<std::optional<Reply>> replies(functions.size());
  if (functions.empty() || !has_headroom(kAmpleMemory)) return replies;
  std::vector<std::size_t> costs;
  for (const ir::Function* function : functions) costs.push_back(cost_of(*function));
  // The longest go first, so that the processes end together.
  std::vector<std::size_t> order(functions.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return costs[a] > costs[b]; });
  const auto is_long = [&](std::size_t k) { return costs[k] > kMaxUninterruptedCost; };

  Claims claims(functions.size());
  const Work share = [&] {
    Reply all;
    for (const std::size_t k : order) {
      if (claims.claim(k)) append_piece(all, k, work(k));
    }
    return all;
  };
  const auto time = kUnitOfCost * std::accumulate(costs.begin(), costs.end(), std::size_t{0});
  fork_time -= fork_time / 8;  // One slow fork must not rule out all later ones.
  std::list<Child> children;
  for (std::size_t count = 1; count < std::min<std::size_t>(processes, order.size()); ++count) {
    // One more process saves this much, and slows both down by copying the pages that they write.
    if (time / (count * (count + 1)) < 3 * fork_time && !is_long(order[count - 1])) break;
    const Clock::time_point start = Clock::now();
    if (children.emplace_back(share).error() != 0) {
      children.pop_back();
      break;
    }
    fork_time = Clock::now() - start;
  }
  for (const std::size_t k : order) {
    ir::poll();
    if (!is_long(k) && claims.claim(k)) attempt([&] { contain([&] { replies[k] = work(k); }); });
  }
  for (Child& child : children) attempt([&] { distribute_pieces(child.reply(), replies); });
  return replies;
}

}  // namespace gk::codegen
