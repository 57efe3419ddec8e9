// A Work in its queue.
#pragma once

#include "api/streams/account.hpp"
#include "queue/task.hpp"

namespace ptxemu::api {

class WorkTask final : public queue::Task {
 public:
  WorkTask(std::shared_ptr<DeviceState> device, Work work, Account account)
      : device_(std::move(device)), work_(std::move(work)), account_(std::move(account)) {}

  queue::Progress advance(queue::Job& job, queue::Budget budget) override;
  bool may_wait_for_host() const override;
  void give_up(std::vector<std::string> notes) override;
  std::string describe() const override { return actor().describe(); }

 private:
  checkers::Actor actor() const;
  void begin(queue::Job& job);

  std::shared_ptr<DeviceState> device_;
  Work work_;
  Account account_;
  bool has_begun_ = false, has_ended_ = false;
};

// These throw Error unless each range lies in one allocation.
Work copy_work(const std::shared_ptr<DeviceState>& device, const MemoryUse& to, const MemoryUse& from);
Work fill_work(const std::shared_ptr<DeviceState>& device, const MemoryUse& to, std::byte value);

}  // namespace ptxemu::api
