// Lets the programs of one Session use one set of weights and one workspace.
#include <algorithm>
#include <map>
#include <utility>

#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

/// The steps of `prepare` that write each buffer.
using Recipes = std::map<int, std::vector<const Step*>>;

Recipes recipes_of(const Program& program) {
  Recipes recipes;
  for (const Step& step : program.prepare.steps)
    for (const View& view : step.outputs) recipes[view.buffer].push_back(&step);
  return recipes;
}

/// Finds the guest's prepared buffers that the host makes in the same way.
class Twins {
 public:
  Twins(const Program& host, const Program& guest)
      : host_(host), guest_(guest), hosts_(recipes_of(host)), guests_(recipes_of(guest)) {}

  std::optional<int> of(int guest) {
    if (const auto known = found_.find(guest); known != found_.end()) return known->second;
    const auto twin =
        std::find_if(hosts_.begin(), hosts_.end(), [&](const auto& host) { return same(host.first, guest); });
    return found_[guest] = twin == hosts_.end() ? std::nullopt : std::optional(twin->first);
  }

 private:
  bool same(int host, int guest) {
    const Buffer &a = host_.buffers[host], &b = guest_.buffers[guest];
    const std::vector<const Step*>&ours = hosts_.at(host), &theirs = guests_.at(guest);
    return a.dtype == b.dtype && a.size == b.size &&
           std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(),
                      [&](const Step* x, const Step* y) { return same(*x, *y); });
  }

  bool same(const Step& host, const Step& guest) {
    if (host.action.index() != guest.action.index() || host.kernel != guest.kernel || host.outer != guest.outer ||
        guest.outputs.size() != 1)
      return false;
    if (host.does<action::Compute>() && (host.node->types != guest.node->types || host.node->op != guest.node->op))
      return false;
    const auto same_input = [&](const View& a, const View& b) { return a.same_places(b) && of(b.buffer) == a.buffer; };
    return host.outputs[0].same_places(guest.outputs[0]) &&
           std::equal(host.inputs.begin(), host.inputs.end(), guest.inputs.begin(), guest.inputs.end(), same_input);
  }

  const Program &host_, &guest_;
  Recipes hosts_, guests_;
  std::map<int, std::optional<int>> found_;
};

void share_weights(Program& host, Program& guest) {
  std::map<int, int> moved;
  const int first_new = static_cast<int>(host.buffers.size());
  Twins twins(host, guest);
  for (const auto& recipe : recipes_of(guest)) {
    const std::optional<int> twin = twins.of(recipe.first);
    const Buffer& buffer = guest.buffers[recipe.first];
    moved[recipe.first] = twin ? *twin : host.add({Buffer::Kind::scratch, buffer.dtype, buffer.size});
  }
  for (Step& step : std::exchange(guest.prepare, {}).steps) {
    for_each_view(step, [&](View& view, bool) { view.buffer = moved.at(view.buffer); });
    if (step.outputs[0].buffer >= first_new) host.prepare.steps.push_back(std::move(step));
  }

  const auto is_weight = [](const Buffer& buffer) { return buffer.kind == Buffer::Kind::weight; };
  int weights = static_cast<int>(std::count_if(host.buffers.begin(), host.buffers.end(), is_weight));
  for (const auto& move : moved) {
    Buffer &own = guest.buffers[move.first], &shared = host.buffers[move.second];
    if (!is_weight(own)) continue;
    if (!is_weight(shared)) shared = {Buffer::Kind::weight, own.dtype, own.size, weights++};
    own.slot = shared.slot;
  }
  assign_slots(host, host.prepare);
}

/// The guest's tensors live after all of the host's, so they can have the same addresses. Returns their first slot.
int append(std::vector<Lifetime>& host, const std::vector<Lifetime>& guest) {
  const int first_slot = static_cast<int>(host.size());
  int end = 0;
  for (const Lifetime& lifetime : host) end = std::max(end, lifetime.last);
  for (const Lifetime& lifetime : guest) host.push_back({end + lifetime.first, end + lifetime.last});
  return first_slot;
}

}  // namespace

void share_memory(Program& host, Program& guest) {
  share_weights(host, guest);
  const int scratch = append(host.run.scratch, guest.run.scratch), block = append(host.run.blocks, guest.run.blocks);
  for (Buffer& buffer : guest.buffers) {
    if (buffer.kind == Buffer::Kind::scratch) buffer.slot += scratch;
    if (buffer.kind == Buffer::Kind::block) buffer.slot += block;
    if (buffer.kind == Buffer::Kind::output) buffer.slot += host.output_slots();
  }
  host.guest_outputs += static_cast<int>(guest.outputs.size());
}

}  // namespace sofie
