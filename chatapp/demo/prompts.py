"""What an empty chat in the demo offers to ask. Each one works with the smallest built-in model."""

SUGGESTIONS: list[str] = [
    "Refund $640 on order 1042 because the mats arrived damaged.",
    "Refund $40 on order 1041 because it arrived late.",
    "What is the status of order 1043?",
    "Change the price of MAT-01 to $72.",
    'Email the customer of order 1044: "Your parcel ships tomorrow."',
]
