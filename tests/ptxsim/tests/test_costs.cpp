// The trace's counts, and the order in which the cost model puts programs. No test pins a constant.
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include "harness.h"

extern "C" CUresult ptxsim_trace(const char* const* path);
extern "C" CUresult ptxsim_rates(double* rates);

namespace {

struct Row {
  double operator[](const char* column) const { return std::stod(cells.at(column)); }
  std::map<std::string, std::string> cells;
};

std::vector<Row> traced(const std::function<void()>& run) {
  const std::string path = "trace" + std::to_string(getpid()) + ".csv";
  const char* const paths[] = {path.c_str(), ""};
  OK(ptxsim_trace(&paths[0]));
  run();
  OK(ptxsim_trace(&paths[1]));
  std::ifstream file(path);
  unlink(path.c_str());
  std::vector<Row> rows;
  std::string header, line, name;
  for (std::getline(file, header); std::getline(file, line);) {
    std::istringstream names(header), values(line);
    Row& row = rows.emplace_back();
    while (std::getline(names, name, ',')) std::getline(values, row.cells[name], ',');
  }
  return rows;
}

// A small card, so that small launches fill it.
CUmodule start(const char* card = "h100") {
  set_variable("PTXSIM_CARD", card);
  set_variable("PTXSIM_MULTIPROCESSORS", "2");
  use_device(0);
  return load_file("costs.nvcc.ptx");
}

template <class... Arguments>
Row measure(CUmodule module, const char* name, Shape shape, Arguments... arguments) {
  const auto rows = traced([&] { OK(launch(find_kernel(module, name), shape, arguments...)); });
  EXPECT(rows.size() == 2 && rows[0].cells.at("name") == name &&
         rows[1].cells.at("step") == "wait");
  return rows[0];
}

bool near(double a, double b) { return std::fabs(a / b - 1) < 0.01; }

TEST(sectors_count_requests_and_bytes_count_traffic) {
  const CUmodule module = start();
  const unsigned n = 256 * 256;
  const Buffer<double> x(4 * n), out(n);
  const auto gather = [&](unsigned stride, unsigned mask) {
    return measure(module, "gather", {256, 256}, x.address(), out.address(), stride, mask);
  };
  const Row coalesced = gather(1, ~0u), strided = gather(4, ~0u), small_table = gather(4, 1023);
  EXPECT(coalesced["threads"] == n && coalesced["resident"] == 2 * 2048);
  EXPECT(coalesced["sectors"] == n / 2.0 && coalesced["bytes"] == 16 * n);
  EXPECT(strided["sectors"] == n + n / 4.0 && strided["bytes"] == 40 * n);
  EXPECT(small_table["sectors"] == strided["sectors"] && small_table["bytes"] == 8 * (n + 1024));
  EXPECT(strided.cells.at("limit") == "memory" && strided["seconds"] > 2 * coalesced["seconds"]);
}

TEST(data_larger_than_l2_are_fetched_again) {
  const CUmodule module = start("t4");
  const unsigned n = 1 << 17;
  const Buffer<double> x(n), out(n);
  const Row row = measure(module, "gather", {n / 256, 256}, x.address(), out.address(), 4u, n - 1);
  EXPECT(row["bytes"] > 30 * n && row["bytes"] < 40 * n);
}

TEST(too_few_threads_are_bound_by_latency) {
  const CUmodule module = start();
  const unsigned n = 1 << 18;
  const Buffer<double> x(n), out(1);
  const Row wide = measure(module, "sum_in_strides", {16, 256}, x.address(), out.address(), n);
  const Row narrow = measure(module, "sum_in_strides", {1, 32}, x.address(), out.address(), n);
  EXPECT(wide["bytes"] == narrow["bytes"]);
  EXPECT(wide.cells.at("limit") == "memory" && narrow.cells.at("limit") == "latency");
  EXPECT(narrow["seconds"] > 10 * wide["seconds"]);
}

void expect_double_rate(const char* card, double per_second) {
  const CUmodule module = start(card);
  const Row row = measure(module, "square_repeatedly", {32, 256}, Buffer<double>(1).address());
  double rates[5];
  OK(ptxsim_rates(rates));
  EXPECT(row.cells.at("limit") == "fp64" && near(row["doubles"], 500 * 32 * 8));
  EXPECT(near(rates[1], per_second) && near(row["fp64"], 500 * row["threads"] / per_second));
}

TEST(arithmetic_runs_at_the_rate_of_an_h100) { expect_double_rate("h100", 2 * 64 * 1.98e9); }

TEST(arithmetic_runs_at_the_rate_of_a_desktop_card) {
  expect_double_rate("rtx4060", 2 * 2 * 2.46e9);
}

TEST(atomics_on_one_address_take_turns) {
  const CUmodule module = start();
  const Buffer<unsigned> bins(1024);
  const Row few = measure(module, "tally", {64, 256}, bins.address(), 1u);
  const Row many = measure(module, "tally", {64, 256}, bins.address(), 1023u);
  EXPECT(few.cells.at("limit") == "atomics" && near(few["atomics"], 512 * many["atomics"]));
}

TEST(bank_conflicts_take_turns) {
  const CUmodule module = start();
  const auto time = [&](unsigned stride) {
    return measure(module, "read_shared", {1, 32}, stride)["l1"];
  };
  EXPECT(time(0) == time(1) && time(33) == time(1) && near(time(32), 32 * time(1)));
}

// One lane in each iteration takes a block that lies after the loop.
TEST(lanes_reconverge_after_a_cold_block) {
  start();
  const CUmodule module = load_text(R"(.version 7.8
    .target sm_75
    .address_size 64
    .entry cold() {
      .reg .b32 i;
      .reg .pred p;
      mov.u32 i, 0;
    loop:
      setp.eq.u32 p, i, %laneid;
      @p bra rare;
    join:
      add.u32 i, i, 1;
      setp.lt.u32 p, i, 32;
      @p bra loop;
      ret;
    rare:
      or.b32 i, i, i;
      bra join;
    })");
  EXPECT(measure(module, "cold", {1, 32})["instructions"] <= 32 * 7 + 1);
}

TEST(queued_launches_and_graphs_hide_latency) {
  const CUfunction kernel = find_kernel(start(), "tally");
  const Buffer<unsigned> bin(1);
  CUstream stream;
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  const auto launch_ten = [&](bool waits) {
    for (int count = 0; count < 10; ++count) {
      OK(enqueue(stream, kernel, {1, 1}, bin.address(), 0u));
      if (waits) OK(cuStreamSynchronize(stream));
    }
  };
  CUgraph graph;
  CUgraphExec executable;
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  launch_ten(false);
  OK(cuStreamEndCapture(stream, &graph));
  const double made =
      traced([&] { OK(cuGraphInstantiateWithFlags(&executable, graph, 0)); }).back()["seconds"];

  const double waiting = traced([&] { launch_ten(true); }).back()["finished"];
  const double queued = traced([&] { launch_ten(false); }).back()["finished"];
  const double replayed = traced([&] { OK(cuGraphLaunch(executable, stream)); }).back()["finished"];
  double rates[5];
  OK(ptxsim_rates(rates));
  EXPECT(waiting >= 10 * rates[3] && queued < waiting / 2 && replayed < queued);
  EXPECT(made + replayed > queued);  // A graph does not repay one use.
}

TEST(pinned_copies_are_faster_and_overlap) {
  use_device(0);
  const size_t size = 1 << 24;
  const Buffer<char> x(size), y(size);
  std::vector<char> pageable(size);
  void* pinned;
  OK(cuMemAllocHost(&pinned, size));
  const Row slow = traced([&] { OK(cuMemcpyHtoD(x.address(), pageable.data(), size)); })[0];
  const Row fast = traced([&] { OK(cuMemcpyHtoD(x.address(), pinned, size)); })[0];
  EXPECT(slow["bytes"] == size && slow["seconds"] > 2 * fast["seconds"]);

  const auto both_ways = [&](bool in_two_streams) {
    CUstream up, down;
    OK(cuStreamCreate(&up, CU_STREAM_NON_BLOCKING));
    OK(cuStreamCreate(&down, CU_STREAM_NON_BLOCKING));
    const auto rows = traced([&] {
      OK(cuMemcpyHtoDAsync(x.address(), pinned, size, up));
      OK(cuMemcpyDtoHAsync(pinned, y.address(), size, in_two_streams ? down : up));
      OK(cuCtxSynchronize());
    });
    return rows.back()["finished"] / fast["seconds"];
  };
  EXPECT(both_ways(true) < 1.1 && both_ways(false) > 2);
}

}  // namespace
