#include "report/model/order.h"

#include "base/bisect.h"

// Merges the runs that meet at `middle`.
static void merge(struct sample_order *order, struct profile_sample *left,
		  struct profile_sample *middle, const struct profile_sample *end)
{
	struct profile_sample *right = middle;
	if (right[-1].time_ns <= right->time_ns)
		return;
	VEC(struct profile_sample) run = {left, .len = (size_t)(middle - left)};
	struct profile_sample *out = left + count_up_to(&run, time_ns, right->time_ns);
	size_t moved = (size_t)(middle - out);
	const struct profile_sample *spare = vec_reserve(&order->spare, moved);
	const struct profile_sample *spare_end =
		mempcpy(order->spare.items, out, moved * sizeof(*out));
	while (spare < spare_end)
		*out++ = right < end && right->time_ns < spare->time_ns ? *right++ : *spare++;
}

// Each bit of `done` stands for a run of that length, so merges happen as carries do.
void sample_order_extend(struct sample_order *order, struct profile_sample *samples, size_t count)
{
	while (order->done < count) {
		struct profile_sample *end = samples + ++order->done;
		for (size_t width = 1; !(order->done & width); width *= 2)
			merge(order, end - 2 * width, end - width, end);
	}
}

void sample_order_finish(struct sample_order *order, struct profile_sample *samples)
{
	for (size_t middle = order->done; (middle &= middle - 1);)
		merge(order, samples + (middle & (middle - 1)), samples + middle,
		      samples + order->done);
	vec_free(&order->spare);
}
