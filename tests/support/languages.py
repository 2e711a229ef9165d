"""The steps of one operation in several languages."""

NARRATION = {
    "es": [
        "Levantamos la vesícula con una pinza y exponemos el triángulo de Calot.",
        "Se colocan dos clips en el conducto cístico y otro hacia la pieza.",
        "La arteria se corta con tijeras, lejos de la vía biliar principal.",
        "El gancho separa el peritoneo del lecho hepático, de abajo hacia arriba.",
    ],
    "de": [
        "Wir heben die Gallenblase mit einer Fasszange an und stellen das Dreieck dar.",
        "Zwei Clips werden auf den Gang gesetzt, ein weiterer zum Präparat hin.",
        "Die Arterie wird mit der Schere durchtrennt, weit entfernt vom Hauptgallengang.",
    ],
    "hi": [
        "हम पित्ताशय को चिमटी से ऊपर उठाते हैं और नली को देखते हैं।",
        "अब हम नली पर दो क्लिप लगाते हैं और उसे कैंची से काटते हैं।",
    ],
    "zh": [
        "我们用抓钳提起胆囊，显露胆囊三角。",
        "在胆囊管上放置两个夹子，然后用剪刀切断。",
        "用电钩把胆囊从肝床上慢慢分离下来。",
        "最后把标本装进袋子，从脐部切口取出。",
    ],
    "ja": [
        "鉗子で胆嚢を持ち上げて、三角部を展開します。",
        "胆嚢管にクリップを二つかけて、はさみで切離します。",
        "電気メスで肝床から少しずつ剥がしていきます。",
        "最後に標本を袋に入れて、臍の創から取り出します。",
    ],
}
