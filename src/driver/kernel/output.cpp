#include "driver/kernel/output.h"

#include <algorithm>

#include "driver/r_callbacks.h"

namespace gk {

using front::Message;

Output::Output(runtime::Device& device)
    : buffer_(allocate_on(device, sizeof(std::int64_t) + Message::kLimit * sizeof(Message))) {
  const std::int64_t count = 0;
  buffer_->write(0, &count, sizeof count);
}

Printed Output::read() const {
  std::int64_t count = 0;
  buffer_->read(0, &count, sizeof count);
  std::vector<Message> messages(std::clamp<std::int64_t>(count, 0, Message::kLimit));
  buffer_->read(sizeof count, messages.data(), messages.size() * sizeof(Message));
  std::stable_sort(messages.begin(), messages.end(),
                   [](const Message& a, const Message& b) { return a.thread < b.thread; });
  return {count, std::move(messages)};
}

void Printed::show(const front::Program& program) const {
  if (count == 0) return;
  for (const Message& message : messages) {
    const front::Site& site = program.sites.at(static_cast<std::size_t>(message.site) - 1);
    callback::show_message(site, message.details.data());
  }
  if (count > Message::kLimit) callback::warn_lost_output(count);
}

}  // namespace gk
