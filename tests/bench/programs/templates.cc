// templates ROUNDS: work for a C++ compiler and, once built, a program full of inlined templates.
#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>

template <int N> static size_t count_words(const std::string &text)
{
	struct Word : std::string {
		using std::string::string;
	};
	std::map<Word, int> counts;
	std::istringstream in(text);
	for (std::string word; in >> word;)
		counts[Word(word.c_str())] += N;
	std::vector<std::pair<Word, int>> sorted(counts.begin(), counts.end());
	std::stable_sort(sorted.begin(), sorted.end(), [](auto &a, auto &b) { return a.second > b.second; });
	if constexpr (N > 1)
		return sorted.size() + count_words<N - 1>(text);
	return sorted.size();
}

int main(int, char **argv)
{
	std::mt19937 random(1);
	std::regex pattern("([a-f]+)([0-9]*) ");
	size_t total = 0;
	for (int round = std::atoi(argv[1]); round--;) {
		std::ostringstream out;
		for (int i = 0; i < 2000; i++)
			out << std::hex << random() % 5000 << ' ';
		std::unordered_map<std::string, int> groups;
		std::string text = out.str();
		for (std::sregex_iterator at(text.begin(), text.end(), pattern), end; at != end; ++at)
			groups[(*at)[1]]++;
		total += groups.size() + count_words<6>(text);
	}
	return !total;
}
