// Inlined templates, methods and lambdas, and functions defined inside other entries.
#include <algorithm>
#include <map>
#include <vector>

namespace shapes
{
namespace
{
struct Square {
	inline __attribute__((always_inline)) int area(int side) const
	{
		asm volatile("nop" : "+r"(side));
		return side * side;
	}
};
} // namespace

__attribute__((noinline)) int total(std::vector<int> sides)
{
	struct Local {
		static __attribute__((noinline)) int twice(int side)
		{
			return Square().area(side) * 2;
		}
	};
	std::sort(sides.begin(), sides.end(), [](int a, int b) { return a > b; });
	std::map<int, int> areas;
	for (int side : sides)
		areas[side] += Local::twice(side);
	return areas.begin()->second;
}
} // namespace shapes

int main(int argc, char **)
{
	return shapes::total(std::vector<int>(argc, argc)) == 1;
}
