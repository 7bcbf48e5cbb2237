#include "driver/kernel/output.h"

#include <algorithm>

namespace gk {

using front::Message;

Rcpp::List to_r(const std::vector<front::Phrase>& phrases, const double* details) {
  using Kind = front::Phrase::Kind;
  using Rcpp::Named;
  Rcpp::List parts;
  for (const front::Phrase& phrase : phrases) {
    Rcpp::List part =
        Rcpp::List::create(Named("name") = utf8(phrase.name), Named("text") = utf8(phrase.text));
    if (phrase.kind == Kind::Code) part["code"] = Rcpp::List::create(phrase.code);
    if (phrase.kind == Kind::Call) part["arguments"] = to_r(phrase.arguments, details);
    if (phrase.kind == Kind::Detail) {
      part["number"] = details[phrase.detail];
      part["type"] = info(phrase.type).name;
    }
    parts.push_back(part);
  }
  return parts;
}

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
  const Rcpp::Function show_message = package_function("show_message");
  for (const Message& message : messages) {
    const front::Site& site = program.sites.at(static_cast<std::size_t>(message.site) - 1);
    show_message(to_r(site.message, message.details.data()), to_r(site.place));
  }
  if (count > Message::kLimit) {
    package_function("warn_lost_output")(static_cast<double>(count),
                                         static_cast<double>(Message::kLimit));
  }
}

}  // namespace gk
