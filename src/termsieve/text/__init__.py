"""From texts to counts. counting.py joins the steps, under the options of settings.py.

rewriting   screening, markup, masking (long_numbers, digit_groups)
cutting     segmenter, run by tokens, over lexicon and trie; characters, utf8
counting    counter_cpu (terms), or counter_gpu (feed_gpu)
the result  vocabulary, whose terms are keys
"""
