# Extracted from test-resampling.R:15

# 
# Failed to extract test: 
# Failed to find test at line 15.
